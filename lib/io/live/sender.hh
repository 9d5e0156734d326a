// Sends frames out of an interface, many in one system call.
#pragma once

#include <sys/socket.h>

#include <array>
#include <functional>
#include <string>

#include "base/file.hh"
#include "weir/bytes.hh"

namespace weir::io::live {

/// It never waits: what the kernel does not take is dropped. It finds its interface again if that
/// is removed and made anew.
class Sender {
  public:
    /// `on_drop` gets the `errno` of each frame that is lost. Throws `std::runtime_error`.
    Sender(std::string interface, std::function<void(int)> on_drop);

    /// The bytes must last until `flush`.
    void add(Bytes frame) {
        _frames[_waiting] = {const_cast<uint8_t *>(frame.data), frame.size};
        if (++_waiting == _frames.size())
            flush();
    }
    void flush();

    uint64_t sent() const { return _sent; }
    uint64_t drops() const { return _drops; }

  private:
    bool bind_anew();

    std::string _interface;
    std::function<void(int)> _on_drop;
    File _socket;
    std::array<iovec, 64> _frames{};
    unsigned _waiting = 0;
    uint64_t _sent = 0;
    uint64_t _drops = 0;
};

} // namespace weir::io::live
