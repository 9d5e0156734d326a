// A library that is loaded when an element needs it, so that other graphs start without it.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "weir/namespaces.hh"

namespace weir::base {

/// The library stays loaded unless `close` is called. The constructor and `find` throw
/// `std::runtime_error` if they fail.
class SharedLibrary {
  public:
    explicit SharedLibrary(const std::string &name)
        : _handle(checked(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL))) {}

    template <typename Function>
    Function *find(const char *name) const {
        return reinterpret_cast<Function *>(checked(dlsym(_handle, name)));
    }
    /// Null if there is no such name.
    template <typename T>
    T *find_if_there(const char *name) const {
        return reinterpret_cast<T *>(dlsym(_handle, name));
    }
    void close() { dlclose(_handle); }

  private:
    static void *checked(void *result) {
        if (!result)
            throw std::runtime_error(dlerror()); // NOLINT(concurrency-mt-unsafe): it is, in glibc
        return result;
    }

    void *_handle;
};

/// Declares a member of a `SharedLibrary` with the name and type that the library's header gives.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator
#define WEIR_IMPORT(name) decltype(&::name) name = find<decltype(::name)>(#name)

} // namespace weir::base
