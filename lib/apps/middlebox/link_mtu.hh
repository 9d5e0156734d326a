// The size of the largest IP packet that a link takes.
#pragma once

#include <atomic>
#include <string>

#include "apps/middlebox/wire.hh"

namespace weir::apps::middlebox {

/// A fixed MTU, or that of an interface. Any thread may read it while one refreshes it.
class LinkMtu {
  public:
    /// Every IPv4 link must take a header with all options and eight bytes of data (RFC 791).
    static constexpr uint32_t least = 68;
    static constexpr uint32_t most = 1 << 20;

    void set(uint32_t mtu) { _mtu.store(mtu, std::memory_order_relaxed); }
    /// Takes the MTU of this interface from now on. Returns false if there is no such interface.
    bool follow(const std::string &interface);
    /// Takes the MTU of `other`, and follows the same interface.
    void imitate(const LinkMtu &other) {
        _interface = other._interface;
        set(other.mtu());
    }
    /// Asks the kernel again. An interface that has gone keeps its last MTU.
    void refresh();

    /// How many bytes may follow the link header of this frame.
    size_t room_in(Bytes frame, const Link &link) const;
    bool fits(Bytes frame) const {
        return frame.size <= ethernet_size + mtu() || fits_with_tag(frame);
    }
    uint32_t mtu() const { return _mtu.load(std::memory_order_relaxed); }

  private:
    bool fits_with_tag(Bytes frame) const;

    std::string _interface;
    std::atomic<uint32_t> _mtu{most};
};

} // namespace weir::apps::middlebox
