// Tests that the probes of several protocols make.
#pragma once

#include <algorithm>

#include "base/ascii.hh"
#include "weir/flow.hh"

namespace weir::proto {

/// At either end, since in midstream it is not certain which is the server.
inline bool has_port(const Flow &flow, uint16_t port) {
    return flow.key.port[0] == port || flow.key.port[1] == port;
}

/// Whether the text starts with one of these in any letter case, or may once it is longer.
inline bool may_start_with_any(std::string_view text,
                               std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view prefix) {
        return ascii::starts_with(text, prefix.substr(0, text.size()));
    });
}

} // namespace weir::proto
