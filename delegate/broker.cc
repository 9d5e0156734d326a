#include "broker.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>

#include "proxy/delegation/module_link.hh"

namespace weir::delegate {
namespace {

/// Each request is a socket. The answer on it is an `errno`, and a link to the module if that is 0.
[[noreturn]] void serve(int requests, const char *path) {
    while (true) {
        pollfd readable{requests, POLLIN, 0};
        poll(&readable, 1, -1);
        const Received request = receive_message(requests);
        if (request.status == Received::closed)
            _exit(0);
        if (!request.files[0])
            continue;
        const File link = proxy::delegation::connect_to_path(path);
        send_message(request.files[0].get(), link ? 0 : errno, link.get());
    }
}

/// It must hold none of the program's pipes open, and outlive the signals that reload the program.
[[noreturn]] void become_broker(int requests, const char *path) {
    setsid();
    prctl(PR_SET_NAME, "weir-broker");
    dup2(requests, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    if (chdir("/") != 0)
        _exit(1);
    serve(STDIN_FILENO, path);
}

} // namespace

File start_broker(const char *path) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot make a socket pair");
    File ours(ends[0]);
    const File theirs(ends[1]);
    // A grandchild is not among the children that the program waits for.
    const pid_t child = fork();
    if (child == 0) {
        const pid_t grandchild = fork();
        if (grandchild == 0)
            become_broker(theirs.get(), path);
        _exit(grandchild < 0);
    }
    if (int status = 0; child < 0 || (waitpid(child, &status, 0) == child && status != 0))
        throw std::system_error(child < 0 ? errno : EAGAIN, std::generic_category(), "cannot fork");
    return ours;
}

} // namespace weir::delegate
