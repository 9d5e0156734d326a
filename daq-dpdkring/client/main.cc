// A stand-in for Snort. It is linked with driver2.cc or driver3.cc.
#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "client.hh"

namespace weir::client {

volatile std::sig_atomic_t stop_requested = 0;

void fork_if_asked(const Options &options) {
    const pid_t child = options.daemon ? fork() : 0;
    if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot fork");
    if (child == 0)
        return;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        kill(child, SIGTERM);
    std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

void drop_privileges_if_asked(const Options &options) {
    if (options.user.empty())
        return;
    const passwd *user = getpwnam(options.user.c_str());
    if (!user || setgroups(0, nullptr) != 0 || setgid(user->pw_gid) != 0 ||
        setuid(user->pw_uid) != 0)
        throw std::runtime_error("cannot become the user " + options.user);
}

} // namespace weir::client

int main(int argc, char **argv) {
    using namespace weir::client;
    struct sigaction action {};
    action.sa_handler = [](int) { stop_requested = 1; };
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        run(parse_options(argc, argv));
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "daq-client: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
