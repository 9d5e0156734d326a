#include "output/eve/community_id.hh"

#include <utility>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "packet/decode/icmp.hh"

namespace weir::output {
namespace {

/// The direction whose source is hashed first.
Direction hashed_direction(const Flow &flow) {
    if (flow.key.is_icmp() && !icmp_counterpart(flow.key.ip_version, flow.source_port(to_server)))
        return to_server;
    const auto source = [&](Direction direction) {
        return std::pair(flow.source(direction), flow.source_port(direction));
    };
    return source(to_server) < source(to_client) ? to_server : to_client;
}

} // namespace

CommunityId::CommunityId(const Flow &flow, uint16_t seed) {
    const Direction direction = hashed_direction(flow);
    const size_t address_size = flow.key.ip_version == 4 ? 4 : 16;

    std::array<uint8_t, 40> input;
    uint8_t *end = input.data();
    const auto add16 = [&end](uint16_t value) {
        *end++ = value >> 8;
        *end++ = value & 0xff;
    };
    add16(seed);
    end = std::copy_n(flow.source(direction).data(), address_size, end);
    end = std::copy_n(flow.destination(direction).data(), address_size, end);
    add16(flow.key.protocol << 8);
    if (flow.key.has_ports() || flow.key.is_icmp()) {
        add16(flow.source_port(direction));
        add16(flow.destination_port(direction));
    }

    SHA_CTX context;
    std::array<uint8_t, SHA_DIGEST_LENGTH> digest;
    SHA1_Init(&context);
    SHA1_Update(&context, input.data(), end - input.data());
    SHA1_Final(digest.data(), &context);
    EVP_EncodeBlock(reinterpret_cast<uint8_t *>(&_text[2]), digest.data(), digest.size());
}

} // namespace weir::output
