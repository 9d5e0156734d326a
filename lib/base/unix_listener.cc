#include "base/unix_listener.hh"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "base/process/accounts.hh"

namespace weir::base {
namespace {

constexpr id_t unchanged = -1;
constexpr Time probe_interval = 50 * millisecond;

bool is_in_use(const std::string &path) {
    const File probe = connect_to(socket_address(path));
    // After a hot-swap the listener is this process's old graph, which is about to go.
    return probe ? peer_of(probe.get()).pid != getpid() : errno != ECONNREFUSED && errno != ENOENT;
}

/// Returns whether there was one.
bool remove_stale_socket(const std::string &path, Time patience) {
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0)
        return false;
    if (!S_ISSOCK(status.st_mode))
        throw std::runtime_error(path + " exists, and is not a socket");
    for (; is_in_use(path); patience -= probe_interval) {
        if (patience <= 0)
            throw std::runtime_error(path + " is in use by another process");
        std::this_thread::sleep_for(std::chrono::nanoseconds(probe_interval));
    }
    unlink(path.c_str());
    return true;
}

} // namespace

UnixListener::UnixListener(const std::string &path, const SocketAccess &access, Time patience)
    : _path(path) {
    const sockaddr_un address = socket_address(path);
    const uid_t user = access.user.empty() ? unchanged : user_id(access.user);
    const gid_t group = access.group.empty() ? unchanged : group_id(access.group);
    _has_predecessor = remove_stale_socket(path, patience);

    // On Linux the file takes its mode from the socket and the umask.
    const mode_t old_mask = umask(access.is_open ? 0111 : group == unchanged ? 0177 : 0117);
    const int bound =
        bind(_socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address);
    umask(old_mask);
    if (bound != 0)
        throw std::system_error(errno, std::generic_category(), "cannot create " + path);

    _file = File(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!_file || lchown(path.c_str(), user, group) != 0 || listen(_socket.get(), SOMAXCONN) != 0) {
        const int error = errno;
        unlink(path.c_str());
        throw std::system_error(error, std::generic_category(),
                                "cannot give " + path + " to its user and group");
    }
}

UnixListener::~UnixListener() {
    struct stat ours {};
    struct stat present {};
    if (fstat(_file.get(), &ours) == 0 && lstat(_path.c_str(), &present) == 0 &&
        present.st_ino == ours.st_ino)
        unlink(_path.c_str());
}

} // namespace weir::base
