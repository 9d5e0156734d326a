// Shows a table that changes, on standard output.
#pragma once

#include <string>
#include <string_view>

namespace weir::apps {

/// What to write to `descriptor` so that it shows `table`. A terminal is redrawn with as much as
/// fits; anything else gets all of it, and a blank line.
std::string redrawn(int descriptor, std::string_view table);

} // namespace weir::apps
