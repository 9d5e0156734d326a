#include "base/unix_socket.hh"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace weir::base {
namespace {

/// A message with room for one file.
struct Envelope {
    Envelope(void *bytes, size_t size) : part{bytes, size} {
        header.msg_iov = &part;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = CMSG_LEN(sizeof(int));
    }

    iovec part;
    msghdr header{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

} // namespace

sockaddr_un socket_address(const std::string &path) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (path.empty() || path.size() >= sizeof address.sun_path)
        throw std::invalid_argument("a socket's path needs 1 to 107 bytes: '" + path + "'");
    path.copy(address.sun_path, path.size());
    return address;
}

File open_socket() {
    return File(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

File connect_to(const sockaddr_un &address) {
    File file = open_socket();
    if (!file ||
        connect(file.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0)
        return {};
    return file;
}

bool send_bytes(int socket, const void *bytes, size_t size, int file) {
    Envelope envelope(const_cast<void *>(bytes), size);
    if (file >= 0) {
        cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
        control->cmsg_level = SOL_SOCKET;
        control->cmsg_type = SCM_RIGHTS;
        control->cmsg_len = CMSG_LEN(sizeof file);
        std::memcpy(CMSG_DATA(control), &file, sizeof file);
    } else {
        envelope.header.msg_controllen = 0;
    }
    return sendmsg(socket, &envelope.header, MSG_NOSIGNAL) >= 0;
}

Received receive_message(int socket) {
    Received received;
    Envelope envelope(received.bytes.data(), received.bytes.size());
    ssize_t size = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
    // If the peer closed with messages unread, the first read fails with ECONNRESET. The peer's
    // last messages can still be read after that.
    if (size < 0 && errno == ECONNRESET)
        size = recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return received;
    received.status = size > 0 ? Received::message : Received::closed;
    if (size < 0)
        return received;
    received.size = size;
    const cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
    if (control && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof(int)))
        received.file = File(Bytes{CMSG_DATA(control), sizeof(int)}.load<int>(0));
    return received;
}

} // namespace weir::base
