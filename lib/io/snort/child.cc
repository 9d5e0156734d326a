#include "io/snort/child.hh"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <future>

#include "base/process/threads.hh"

namespace weir::io::snort {
namespace {

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            throw_errno("cannot create a pipe");
        reader = File(ends[0]);
        writer = File(ends[1]);
    }

    File reader;
    File writer;
};

/// `streams` are its standard input, output and error. Returns the process, or else -errno.
pid_t spawn(const std::vector<std::string> &command, const std::array<int, 3> &streams) {
    std::vector<char *> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string &word : command)
        arguments.push_back(const_cast<char *>(word.c_str()));
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int number = 0; number < 3; ++number)
        posix_spawn_file_actions_adddup2(&files, streams[number], number);
    posix_spawn_file_actions_addclosefrom_np(&files, 3);

    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);

    pid_t process = 0;
    const int error =
        posix_spawnp(&process, arguments[0], &files, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error == 0 ? process : -error;
}

} // namespace

Child::Child(const std::vector<std::string> &command) {
    Pipe input, output, errors;
    // A process inherits the cores of the thread that starts it, and this one may be pinned.
    const SignalShield shield;
    _process =
        std::async(std::launch::async, [&] {
            leave_pinned_core();
            return spawn(command, {input.reader.get(), output.writer.get(), errors.writer.get()});
        }).get();
    if (_process < 0) {
        errno = -_process;
        throw_errno("cannot run " + command.front());
    }

    // Its standard input is a pipe that is never written to. When the writing end closes, the kernel
    // sends the pipe's signal to the whole group. Unlike PR_SET_PDEATHSIG, this also holds behind a
    // wrapper script, and after a change of user.
    fcntl(input.reader.get(), F_SETSIG, SIGKILL);
    fcntl(input.reader.get(), F_SETOWN, -_process);
    fcntl(input.reader.get(), F_SETFL, O_ASYNC);
    _lifeline = std::move(input.writer);

    fcntl(output.reader.get(), F_SETPIPE_SZ, 1 << 20);
    fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
    fcntl(errors.reader.get(), F_SETFL, O_NONBLOCK);
    _output.pipe = std::move(output.reader);
    _errors.pipe = std::move(errors.reader);
}

Child::~Child() {
    signal(SIGKILL);
    while (!_status && waitpid(_process, nullptr, 0) < 0 && errno == EINTR) {
    }
}

void Child::watch_with(Poller &poller) const {
    poller.watch(_output.pipe.get());
    poller.watch(_errors.pipe.get());
}

void Child::Stream::read(const LineHandler &handle) {
    std::array<char, 16 << 10> buffer;
    // One call takes no more than the pipe holds, however fast the child writes.
    for (unsigned round = 0; pipe && round < 64; ++round) {
        const ssize_t size = ::read(pipe.get(), buffer.data(), buffer.size());
        if (size < 0)
            return;
        unfinished.append(buffer.data(), size);
        size_t begin = 0;
        for (size_t end = 0; (end = unfinished.find('\n', begin)) != std::string::npos;
             begin = end + 1)
            handle(std::string_view(unfinished).substr(begin, end - begin));
        unfinished.erase(0, begin);
        if (!unfinished.empty() && (size == 0 || unfinished.size() >= max_line))
            handle(std::exchange(unfinished, {}));
        if (size == 0)
            pipe = {};
    }
}

std::optional<int> Child::status() {
    if (int status = 0; !_status && waitpid(_process, &status, WNOHANG) != 0)
        _status = status;
    return _status;
}

// Once it has been waited for, its number may belong to another process.
void Child::signal(int number) const {
    if (!_status)
        kill(-_process, number);
}

std::string describe_exit(int status) {
    if (WIFSIGNALED(status))
        return fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return fmt::format("exited with status {}", WEXITSTATUS(status));
}

} // namespace weir::io::snort
