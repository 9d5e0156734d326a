// Where the ranges of TCP's and UDP's ports begin.
#pragma once

#include <cstdint>

namespace weir {

/// Only a privileged process may bind a lower port.
constexpr uint16_t first_user_port = 1024;
/// Linux gives clients their ports from here on, and other systems from higher up.
constexpr uint16_t first_ephemeral_port = 32768;

} // namespace weir
