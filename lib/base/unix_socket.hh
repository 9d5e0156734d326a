// Messages on a Unix socket, each of which can pass file descriptors.
#pragma once

#include <sys/socket.h>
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
File accept_from(int listener);
/// Who opened the other end. On failure the process is 0, and the user is -1.
ucred peer_of(int socket);

constexpr size_t max_passed_files = 3;
/// Descriptors to pass along. The first -1 ends the list.
using PassedFiles = std::array<int, max_passed_files>;

bool send_bytes(int socket, const void *bytes, size_t size, const PassedFiles &files);
/// Passes along the files that are given. Returns false on failure, with `errno` set.
template <typename Message>
bool send_message(int socket, const Message &message, int first = -1, int second = -1,
                  int third = -1) {
    return send_bytes(socket, &message, sizeof message, {first, second, third});
}

struct Received {
    enum { nothing, closed, message } status = nothing;
    std::array<uint8_t, 512> bytes{};
    size_t size = 0;
    std::array<File, max_passed_files> files;

    /// Reads the message as this type. Fields beyond the received size are zero.
    template <typename Message>
    Message as() const {
        static_assert(sizeof(Message) <= sizeof bytes);
        return Bytes{bytes.data(), bytes.size()}.load<Message>(0);
    }
};
Received receive_message(int socket);

} // namespace weir::base
