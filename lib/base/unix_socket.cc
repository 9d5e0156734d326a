#include "base/unix_socket.hh"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace weir::base {
namespace {

/// A message with room for files.
struct Envelope {
    Envelope(void *bytes, size_t size) : part{bytes, size} {
        header.msg_iov = &part;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = CMSG_LEN(sizeof(PassedFiles));
    }

    iovec part;
    msghdr header{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(PassedFiles))> control{};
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

File accept_from(int listener) {
    return File(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

ucred peer_of(int socket) {
    ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
    socklen_t size = sizeof peer;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

bool send_bytes(int socket, const void *bytes, size_t size, const PassedFiles &files) {
    Envelope envelope(const_cast<void *>(bytes), size);
    if (const size_t count = std::find(files.begin(), files.end(), -1) - files.begin()) {
        cmsghdr *control = CMSG_FIRSTHDR(&envelope.header);
        control->cmsg_level = SOL_SOCKET;
        control->cmsg_type = SCM_RIGHTS;
        control->cmsg_len = envelope.header.msg_controllen = CMSG_LEN(count * sizeof(int));
        std::memcpy(CMSG_DATA(control), files.data(), count * sizeof(int));
    } else {
        envelope.header.msg_controllen = 0;
    }
    return sendmsg(socket, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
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
    if (!control || control->cmsg_type != SCM_RIGHTS)
        return received;
    const Bytes files{CMSG_DATA(control), control->cmsg_len - CMSG_LEN(0)};
    for (size_t at = 0; at < files.size / sizeof(int); ++at)
        received.files[at] = File(files.load<int>(at * sizeof(int)));
    return received;
}

} // namespace weir::base
