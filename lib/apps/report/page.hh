// A digest as one HTML page that needs nothing else.
#pragma once

#include "apps/report/digest.hh"

namespace weir::apps::report {

/// `title` may be any bytes.
std::string page_of(const Digest &digest, std::string_view title);

} // namespace weir::apps::report
