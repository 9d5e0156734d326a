// What HTTP's status codes mean.
#pragma once

#include <string_view>

namespace weir::proxy {

/// The usual reason phrase, or nothing for a status that is not registered.
std::string_view reason_of(unsigned status);

constexpr bool status_has_body(unsigned status) {
    return status >= 200 && status != 204 && status != 304;
}

} // namespace weir::proxy
