// The ASCII characters that Windows servers read in place of others.
#pragma once

#include <cstdint>
#include <optional>

namespace weir::proto {

/// Maps the accented Latin letters, the full-width forms, and the signs that can spell a path or
/// break out of a quotation. Returns nothing for other code points.
std::optional<uint8_t> best_fit(unsigned code_point);

} // namespace weir::proto
