// Code that was compiled apart from Weir, with the `WEIR_MODULE` of weir/module.hh.
#pragma once

#include <string>

#include "base/file.hh"
#include "base/shared_library.hh"

namespace weir::base {

/// Runs a private copy of its file, which may therefore be rebuilt or removed at any time. Two
/// modules share no statics, even if they come from one file.
class Module {
  public:
    /// Throws `std::runtime_error`, with one line that starts with the path.
    explicit Module(const std::string &path);
    Module(const Module &) = delete;
    Module &operator=(const Module &) = delete;
    /// Unloads the code, so whatever it made must have been destroyed, its exceptions too.
    ~Module() { _library.close(); }

    /// What the module declares with `WEIR_EXPORT`, or null.
    template <typename T>
    T *find(const char *symbol) const {
        return _library.find_if_there<T>(symbol);
    }

  private:
    File _copy;
    SharedLibrary _library;
};

} // namespace weir::base
