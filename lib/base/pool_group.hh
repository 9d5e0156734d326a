// One limit on the memory of several pools together.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weir::base {

/// Each pool keeps to its own limit as it grows. The group's limit is applied only by `enforce`, so
/// that its owner can choose a moment at which no object is in use.
class PoolGroup {
  public:
    class Member {
      public:
        virtual uint64_t used() const = 0;
        /// Frees one object. It is called only while `used` is not 0.
        virtual void shrink() = 0;

      protected:
        ~Member() = default;
    };

    /// Makes the limit at least this high.
    void allow(uint64_t memory) { _memory = std::max(_memory, memory); }
    /// The pool that holds the most gives way, so a flood of one kind spares the other kinds.
    void enforce() {
        const auto is_smaller = [](const Member *one, const Member *other) {
            return one->used() < other->used();
        };
        while (_used > _memory)
            (*std::max_element(_members.begin(), _members.end(), is_smaller))->shrink();
    }

    // These are for the pools.

    void join(Member &member) { _members.push_back(&member); }
    void leave(Member &member) {
        _used -= member.used();
        _members.erase(std::find(_members.begin(), _members.end(), &member));
    }
    void reweigh(uint64_t before, uint64_t after) { _used += after - before; }

  private:
    std::vector<Member *> _members;
    uint64_t _used = 0;
    uint64_t _memory = 0;
};

} // namespace weir::base
