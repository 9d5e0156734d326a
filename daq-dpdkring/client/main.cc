// A stand-in for Snort. It is linked with driver2.cc or driver3.cc.
#include <fmt/chrono.h>
#include <grp.h>
#include <pwd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "client.hh"

namespace weir::client {

volatile std::sig_atomic_t stop_requested = 0;

static std::string late_alerts;

void raise_alert(const Rule &rule, const timeval &time, const uint8_t *frame) {
    const uint8_t *ip = frame + 14;
    const auto end = [&](int address_at, int port_at) {
        return fmt::format("{}:{}", fmt::join(ip + address_at, ip + address_at + 4, "."),
                           ip[port_at] << 8 | ip[port_at + 1]);
    };
    const std::string line =
        fmt::format("{:%m/%d/%y-%T}.{:06}  [**] [1:{}:1] {} [**] [Priority: 2] {{{}}} {} -> {}\n",
                    fmt::gmtime(time.tv_sec), time.tv_usec, rule.text.size(), rule.text,
                    ip[9] == 6 ? "TCP" : "UDP", end(12, 20), end(16, 22));
    if (rule.action == Action::late)
        late_alerts += line;
    else
        std::fputs(line.c_str(), stdout);
}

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
        std::fputs(late_alerts.c_str(), stdout);
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "daq-client: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
