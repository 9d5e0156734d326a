// Community ID, version 1: the flow hash that Zeek, Suricata and Wireshark agree on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "weir/flow.hh"

namespace weir::output {

class CommunityId {
  public:
    /// `client` is the end of `key` that has sent first.
    CommunityId(const FlowKey &key, uint8_t client, uint16_t seed);
    CommunityId(const Flow &flow, uint16_t seed) : CommunityId(flow.key, flow.client, seed) {}

    std::string_view text() const { return {_text.data(), _text.size() - 1}; }

  private:
    std::array<char, 31> _text{'1', ':'}; ///< then 20 bytes in base 64, and a NUL
};

} // namespace weir::output
