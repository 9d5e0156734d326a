#include "output/eve/community_id.hh"

#include <tuple>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "packet/decode/icmp.hh"

namespace weir::output {
namespace {

/// The end of the key that is hashed first.
uint8_t first_hashed_end(const FlowKey &key, uint8_t client) {
    if (key.is_icmp() && !icmp_counterpart(key.ip_version, key.port[client]))
        return client;
    return std::tie(key.address[1], key.port[1]) < std::tie(key.address[0], key.port[0]);
}

} // namespace

CommunityId::CommunityId(const FlowKey &key, uint8_t client, uint16_t seed) {
    const uint8_t first = first_hashed_end(key, client);
    const size_t address_size = key.ip_version == 4 ? 4 : 16;

    std::array<uint8_t, 40> input;
    uint8_t *end = input.data();
    const auto add16 = [&end](uint16_t value) {
        *end++ = value >> 8;
        *end++ = value & 0xff;
    };
    add16(seed);
    end = std::copy_n(key.address[first].data(), address_size, end);
    end = std::copy_n(key.address[first ^ 1].data(), address_size, end);
    add16(key.protocol << 8);
    if (key.has_ports() || key.is_icmp()) {
        add16(key.port[first]);
        add16(key.port[first ^ 1]);
    }

    SHA_CTX context;
    std::array<uint8_t, SHA_DIGEST_LENGTH> digest;
    SHA1_Init(&context);
    SHA1_Update(&context, input.data(), end - input.data());
    SHA1_Final(digest.data(), &context);
    EVP_EncodeBlock(reinterpret_cast<uint8_t *>(&_text[2]), digest.data(), digest.size());
}

} // namespace weir::output
