#include "base/unix_listener.hh"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "base/process/accounts.hh"

namespace weir::base {
namespace {

constexpr id_t unchanged = -1;

void remove_stale_socket(const std::string &path) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0)
        return;
    if (!S_ISSOCK(status.st_mode))
        throw std::runtime_error(path + " exists, and is not a socket");
    const File probe = connect_to(socket_address(path));
    // After a hot-swap the listener is this process's old graph, which is about to go.
    if (probe ? peer_of(probe.get()).pid != getpid() : errno != ECONNREFUSED)
        throw std::runtime_error(path + " is in use by another process");
    unlink(path.c_str());
}

} // namespace

UnixListener::UnixListener(const std::string &path, const SocketAccess &access) : _path(path) {
    const sockaddr_un address = socket_address(path);
    const uid_t user = access.user.empty() ? unchanged : user_id(access.user);
    const gid_t group = access.group.empty() ? unchanged : group_id(access.group);
    remove_stale_socket(path);

    // On Linux the file takes its mode from the socket and the umask.
    const mode_t old_mask = umask(group == unchanged ? 0177 : 0117);
    const int bound =
        bind(_socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address);
    umask(old_mask);
    if (bound != 0)
        throw std::system_error(errno, std::generic_category(), "cannot create " + path);

    struct stat status {};
    if (lchown(path.c_str(), user, group) != 0 || lstat(path.c_str(), &status) != 0 ||
        listen(_socket.get(), SOMAXCONN) != 0) {
        const int error = errno;
        unlink(path.c_str());
        throw std::system_error(error, std::generic_category(),
                                "cannot give " + path + " to its user and group");
    }
    _inode = status.st_ino;
}

UnixListener::~UnixListener() {
    struct stat status {};
    if (lstat(_path.c_str(), &status) == 0 && status.st_ino == _inode)
        unlink(_path.c_str());
}

} // namespace weir::base
