#include "io/snort/posix.hh"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <vector>

namespace weir::io::snort {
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

void throw_errno(const std::string &what) {
    throw std::system_error(errno, std::generic_category(), what);
}

Time steady_now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Area::Area(size_t size, size_t alignment) : _reserved_size(size + alignment - 1), _size(size) {
    _reserved = mmap(nullptr, _reserved_size, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (_reserved == MAP_FAILED)
        throw_errno("cannot reserve addresses for shared memory");
    _data = static_cast<uint8_t *>(_reserved) + -reinterpret_cast<uintptr_t>(_reserved) % alignment;
}

Area::~Area() {
    munmap(_reserved, _reserved_size);
}

void Area::map(size_t offset, size_t size, int file, size_t file_offset) {
    if (offset > _size || size > _size - offset)
        throw std::out_of_range("a segment of shared memory lies outside its area");
    if (mmap(_data + offset, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
             static_cast<off_t>(file_offset)) == MAP_FAILED)
        throw_errno("cannot map shared memory");
}

void Area::unshare(size_t offset, size_t size) {
    const std::vector<uint8_t> contents(_data + offset, _data + offset + size);
    if (mmap(_data + offset, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) == MAP_FAILED)
        throw_errno("cannot map private memory");
    std::copy(contents.begin(), contents.end(), _data + offset);
}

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
    // A peer that closed with messages unread causes one reset, ahead of its own last words.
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

} // namespace weir::io::snort
