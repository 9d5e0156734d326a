// What makes a shared object a module, which both hosts can load.
#pragma once

#include "weir/version.hh"

/// Gives a name to the host, whatever visibility the module is compiled with.
#define WEIR_EXPORT extern "C" __attribute__((visibility("default")))

/// Write it once in a module, outside any namespace. A host reads these bytes from the file, so a
/// module that was built for another Weir is refused before any of its code runs.
#define WEIR_MODULE WEIR_EXPORT const char weir_module_built_for[] = WEIR_VERSION "_" WEIR_INTERFACE
