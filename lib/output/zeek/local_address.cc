#include "output/zeek/local_address.hh"

#include <algorithm>

namespace weir::output {
namespace {

struct Block {
    Address first;
    unsigned bits;

    bool contains(const Address &address) const {
        const unsigned whole = bits / 8;
        return std::equal(first.begin(), first.begin() + whole, address.begin()) &&
               (bits % 8 == 0 || (address[whole] ^ first[whole]) >> (8 - bits % 8) == 0);
    }
};

constexpr Block ipv4_blocks[] = {{{10}, 8},         {{192, 168}, 16},     {{172, 16}, 12},
                                 {{0}, 8},          {{100, 64}, 10},      {{127}, 8},
                                 {{169, 254}, 16},  {{192, 0, 0}, 24},    {{192, 0, 2}, 24},
                                 {{198, 18}, 15},   {{198, 51, 100}, 24}, {{203, 0, 113}, 24},
                                 {{224, 0, 0}, 24}, {{239}, 8},           {{240}, 4}};
constexpr Block ipv6_blocks[] = {{{0xfe, 0x80}, 9},
                                 {{0xfc}, 7},
                                 {{0}, 127},
                                 {{0, 0x64, 0xff, 0x9b, 0, 1}, 48},
                                 {{1}, 64},
                                 {{0x20, 0x01}, 23},
                                 {{0x20, 0x01, 0x0d, 0xb8}, 32}};
constexpr Block six_to_four = {{0x20, 0x02}, 16};

template <typename Blocks>
bool any_contains(const Blocks &blocks, const Address &address) {
    return std::any_of(std::begin(blocks), std::end(blocks),
                       [&](const Block &block) { return block.contains(address); });
}

} // namespace

bool is_local(const Address &address, uint8_t ip_version) {
    if (ip_version == 4)
        return any_contains(ipv4_blocks, address);
    if (six_to_four.contains(address))
        return any_contains(ipv4_blocks, {address[2], address[3], address[4], address[5]});
    return any_contains(ipv6_blocks, address);
}

} // namespace weir::output
