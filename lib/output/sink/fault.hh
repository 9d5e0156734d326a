// The words for what went wrong with a file.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <string>
#include <system_error>

namespace weir::output {

/// Is told, in one line, why output cannot go on.
using FaultHandler = std::function<void(const std::string &message)>;

/// `errno` as an exception, whose text reads "cannot ACTION PATH: REASON".
inline std::system_error file_error(const char *action, const std::string &path) {
    const int code = errno;
    return {code, std::generic_category(), std::string("cannot ") + action + " " + path};
}

} // namespace weir::output
