#include "snort/listener.hh"

#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <stdexcept>

namespace weir::snort {
namespace {

constexpr id_t unchanged = -1;

id_t numeric_id(const std::string &text, const std::string &kind) {
    id_t id = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
    if (error != std::errc() || end != text.data() + text.size())
        throw std::invalid_argument("no such " + kind + ": '" + text + "'");
    return id;
}

uid_t user_id(const std::string &name) {
    if (name.empty())
        return unchanged;
    const passwd *entry = getpwnam(name.c_str());
    return entry ? entry->pw_uid : numeric_id(name, "user");
}

gid_t group_id(const std::string &name) {
    if (name.empty())
        return unchanged;
    const group *entry = getgrnam(name.c_str());
    return entry ? entry->gr_gid : numeric_id(name, "group");
}

/// After a hot swap the listener is this process's old graph, which is about to go.
bool is_own(const File &socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == getpid();
}

void remove_stale_socket(const std::string &path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0)
        return;
    if (!S_ISSOCK(status.st_mode))
        throw std::runtime_error(path + " exists, and is not a socket");
    const File probe = connect_to(socket_address(path));
    if (probe ? !is_own(probe) : errno != ECONNREFUSED)
        throw std::runtime_error(path + " is in use by another process");
    unlink(path.c_str());
}

} // namespace

Listener::Listener(const std::string &path, const Access &access) : _path(path) {
    const sockaddr_un address = socket_address(path);
    const uid_t user = user_id(access.user);
    const gid_t group = group_id(access.group);
    remove_stale_socket(path);

    // On Linux the file takes its mode from the socket and the umask.
    const mode_t old_mask = umask(group == unchanged ? 0177 : 0117);
    const int bound =
        bind(_socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address);
    umask(old_mask);
    if (bound != 0)
        throw_errno("cannot create " + path);

    struct stat status {};
    if (lchown(path.c_str(), user, group) != 0 || lstat(path.c_str(), &status) != 0 ||
        listen(_socket.get(), SOMAXCONN) != 0) {
        const int error = errno;
        unlink(path.c_str());
        errno = error;
        throw_errno("cannot give " + path + " to its user and group");
    }
    _inode = status.st_ino;
}

Listener::~Listener() {
    struct stat status {};
    if (lstat(_path.c_str(), &status) == 0 && status.st_ino == _inode)
        unlink(_path.c_str());
}

File Listener::accept() {
    return File(accept4(_socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

} // namespace weir::snort
