// Asks for memory before it is needed.
#pragma once

#include <cstddef>

#include "weir/namespaces.hh"

namespace weir::base {

constexpr size_t cache_line = 64;

inline void prefetch_line(const void *line) {
    __builtin_prefetch(line);
    // GCC takes a function that only prefetches to have no effect, and drops calls to it.
    asm volatile("");
}

inline void prefetch_lines(const void *start, size_t size) {
    for (size_t at = 0; at < size; at += cache_line)
        prefetch_line(static_cast<const char *>(start) + at);
}

} // namespace weir::base
