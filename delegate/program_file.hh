// Finds a program, and tells whether a preloaded library would see its calls.
#pragma once

#include <string>

namespace weir::delegate {

/// Searches PATH as the shell does. Throws `std::runtime_error`.
std::string find_program(const std::string &name);

/// Why the program cannot be delegated, beginning with the name of the file that is the cause. It is
/// empty if nothing is known against it. For a script, this judges the interpreter.
std::string obstacle_to_delegation(const std::string &path);

} // namespace weir::delegate
