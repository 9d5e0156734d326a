// Messages on a Unix socket, each of which can pass a file descriptor.
#pragma once

#include <sys/un.h>

#include <array>
#include <string>

#include "base/file.hh"
#include "weir/bytes.hh"

namespace weir::base {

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

    /// Reads the message as this type. Fields beyond the received size are zero.
    template <typename Message>
    Message as() const {
        static_assert(sizeof(Message) <= sizeof bytes);
        return Bytes{bytes.data(), bytes.size()}.load<Message>(0);
    }
};
Received receive_message(int socket);

} // namespace weir::base
