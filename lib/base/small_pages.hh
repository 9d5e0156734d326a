// Keeps huge pages out of tables that are made while packets flow.
#pragma once

#include "weir/namespaces.hh"

namespace weir::base {

/// While one exists, each `LazyMemory` that its thread makes has small pages only. The first touch
/// of a huge page clears 2 MB and may compact memory, which holds up packets for milliseconds.
class SmallPages {
  public:
    SmallPages() { ++_holders; }
    SmallPages(const SmallPages &) = delete;
    SmallPages &operator=(const SmallPages &) = delete;
    ~SmallPages() { --_holders; }

    static bool wanted() { return _holders != 0; }

  private:
    static inline thread_local unsigned _holders = 0;
};

} // namespace weir::base
