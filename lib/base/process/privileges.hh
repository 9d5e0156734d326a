// Gives up what the process needed only to open its devices.
#pragma once

#include <cstdint>
#include <optional>

#include "base/process/accounts.hh"

namespace weir::base {

/// Takes on `identity`, if there is one. Then no thread has any capability but those in `kept`, a
/// bit for each CAP_ number, and none can gain any by running a program. Throws
/// `std::runtime_error`; the process must then stop.
void drop_privileges(const std::optional<Identity> &identity, uint64_t kept);

} // namespace weir::base
