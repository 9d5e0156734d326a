#include "pair_name.hh"

#include <cstddef>

#include "base/ascii.hh"
#include "base/hex.hh"

namespace weir::delegate {
namespace {

using namespace std::string_view_literals;

/// The name is hexadecimal, because /proc/net/unix shows it, and a client chooses some of its bytes.
constexpr std::string_view prefix = "\0weir-"sv;
constexpr size_t name_size = prefix.size() + 2 * sizeof(PairName);
constexpr socklen_t address_size = offsetof(sockaddr_un, sun_path) + name_size;
static_assert(address_size <= sizeof(sockaddr_un));

} // namespace

std::optional<PairName> PairName::in(const sockaddr_storage &address, socklen_t size) {
    std::string_view text(reinterpret_cast<const sockaddr_un &>(address).sun_path, name_size);
    if (address.ss_family != AF_UNIX || size != address_size ||
        ascii::take(text, prefix.size()) != prefix)
        return std::nullopt;
    std::array<uint8_t, sizeof(PairName)> bytes{};
    for (size_t at = 0; at < text.size(); ++at)
        bytes[at / 2] = bytes[at / 2] << 4 | ascii::hex_value(text[at]).value_or(0);
    return Bytes{bytes.data(), bytes.size()}.load<PairName>(0);
}

socklen_t PairName::write(sockaddr_un &address) const {
    address.sun_family = AF_UNIX;
    char *at = std::copy(prefix.begin(), prefix.end(), address.sun_path);
    for (const uint8_t byte : Bytes{reinterpret_cast<const uint8_t *>(this), sizeof *this})
        at = std::copy_n(hex_digits(byte).data(), 2, at);
    return address_size;
}

} // namespace weir::delegate
