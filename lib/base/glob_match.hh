// Globs as the shell writes them, with `{a,b}`.
#pragma once

#include <string>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

/// The paths that exist and match, in no particular order.
std::vector<std::string> glob_matches(const std::string &pattern);

/// Whether `pattern` would match a file that was made at `path`, or a folder that was made for it.
bool glob_would_match(const std::string &pattern, const std::string &path);

} // namespace weir::base
