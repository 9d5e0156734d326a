// Files, mappings and socket messages, for both ends of the link.
#pragma once

#include <sys/un.h>

#include <string>

#include "base/file.hh"
#include "io/snort/protocol.hh"

namespace weir::io::snort {

/// Throws `std::system_error` for `errno`.
[[noreturn]] void throw_errno(const std::string &what);

Time steady_now();

/// A range of addresses, in which parts of files can be mapped. Failures throw.
class Area {
  public:
    explicit Area(size_t size, size_t alignment = 1);
    Area(const Area &) = delete;
    Area &operator=(const Area &) = delete;
    ~Area();

    void map(size_t offset, size_t size, int file, size_t file_offset = 0);
    /// Replaces pages with copies that no other process can change.
    void unshare(size_t offset, size_t size);

    uint8_t *data() const { return _data; }
    size_t size() const { return _size; }

  private:
    void *_reserved;
    size_t _reserved_size;
    uint8_t *_data;
    size_t _size;
};

/// Throws if the path is empty or too long for a socket.
sockaddr_un socket_address(const std::string &path);
/// A socket that keeps messages apart and never blocks.
File open_socket();
/// Empty on failure, with `errno` set.
File connect_to(const sockaddr_un &address);

bool send_bytes(int socket, const void *bytes, size_t size, int file);
/// Passes `file` along, if there is one. Returns false on failure, with `errno` set.
template <typename Message>
bool send_message(int socket, const Message &message, int file = -1) {
    return send_bytes(socket, &message, sizeof message, file);
}

struct Received {
    enum { nothing, closed, message } status = nothing;
    std::array<uint8_t, 512> bytes{};
    size_t size = 0;
    File file;

    /// What a short message lacks reads as zeros.
    template <typename Message>
    Message as() const {
        static_assert(sizeof(Message) <= sizeof bytes);
        return Bytes{bytes.data(), bytes.size()}.load<Message>(0);
    }
    MessageKind kind() const { return as<MessageKind>(); }
};
Received receive_message(int socket);

} // namespace weir::io::snort
