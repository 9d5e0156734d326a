// The code of functions, and the folder that it comes from.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/module/module.hh"
#include "weir/function.hh"

namespace weir::apps {

constexpr size_t max_functions = 64;

/// One version of a function, which all engines share.
struct Function {
    /// Throws `std::runtime_error`.
    Function(std::string name, const std::string &path, uint64_t digest);

    std::string name;
    std::string path; ///< from which it was loaded
    uint64_t digest;  ///< of the file
    Module module;
    FunctionType type;
};

using Functions = std::vector<std::shared_ptr<const Function>>;

/// Null if there is none.
std::shared_ptr<const Function> named(const Functions &functions, const std::string &name);

/// Loads each `[NUMBER-]NAME.so` of a folder, in order of number and then name. A function in
/// `known` is reused if its file has not changed. Throws `std::runtime_error`.
Functions load_functions(const std::string &folder, const Functions &known);

} // namespace weir::apps
