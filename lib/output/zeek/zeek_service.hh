// The names that Zeek gives to application protocols.
#pragma once

#include <string_view>

#include "weir/flow.hh"

namespace weir::output {

/// The `service` of a flow in conn.log. A protocol that Zeek has no analyzer for keeps the name
/// that it has in `app_proto`.
std::string_view zeek_service(const Flow &flow, std::string_view app_proto);

} // namespace weir::output
