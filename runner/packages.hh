#pragma once
#include <click/string.hh>

namespace runner {

/// Loads NAME.uo, unless its classes are there already. Throws `Refusal`, at the landmark `where`.
void require_package(const String &name, const String &where);

} // namespace runner
