#pragma once
// The headers in this directory are a strict subset of FastClick's: an element that compiles here
// compiles there. What only the host needs is private, or lives in `namespace runner`.
#include <cassert>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>

class Element;

namespace runner {

class Graph;
class Reporter;
class Stress;
class Worker;

/// Makes an element class known by name before `main` starts.
struct Export {
    Export(const char *name, Element *(*make)()) noexcept;
};

} // namespace runner

#define CLICK_USERLEVEL 1
#define HAVE_BATCH 1
#define CLICK_DECLS
#define CLICK_ENDDECLS
#define CLICK_COLD __attribute__((cold))

#define EXPORT_ELEMENT(Class)                                                                      \
    static const ::runner::Export export_##Class(#Class, []() -> Element * { return new (Class); });
#define ELEMENT_REQUIRES(provisions)
#define ELEMENT_PROVIDES(provisions)
#define ELEMENT_MT_SAFE(Class)

// FastClick defines these everywhere, so a clash with them must show here too.
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
