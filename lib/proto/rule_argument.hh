// Reads the arguments of the protocols' rule keywords.
#pragma once

#include <stdexcept>
#include <string_view>

#include "base/text_file.hh"

namespace weir::proto {

/// Without its outer spaces and any quotes. Throws `std::invalid_argument` if nothing is left.
inline std::string_view unquoted_argument(std::string_view argument) {
    argument = trimmed(argument);
    if (argument.size() >= 2 && argument.front() == '"' && argument.back() == '"')
        argument = argument.substr(1, argument.size() - 2);
    if (argument.empty())
        throw std::invalid_argument("needs a value");
    return argument;
}

} // namespace weir::proto
