#include "output/mender.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstring>
#include <map>
#include <mutex>

#include "process/threads.hh"

namespace weir {
namespace {

/// Sent in place of a log's name: the writer is done, not dying.
constexpr int farewell = -1;

/// The writer's descriptor of a log, as its name. The log comes along if it is to be watched.
struct Message {
    Message() {
        header.msg_iov = &body;
        header.msg_iovlen = 1;
    }
    Message(const Message &) = delete;
    Message &operator=(const Message &) = delete;

    void send(const File &socket, const File &enclosed) {
        if (enclosed) {
            make_room();
            cmsghdr &enclosure = *CMSG_FIRSTHDR(&header);
            enclosure.cmsg_len = CMSG_LEN(sizeof(int));
            enclosure.cmsg_level = SOL_SOCKET;
            enclosure.cmsg_type = SCM_RIGHTS;
            const int descriptor = enclosed.get();
            std::memcpy(CMSG_DATA(&enclosure), &descriptor, sizeof descriptor);
        }
        sendmsg(socket.get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    /// False once the other end has gone.
    bool receive(int socket, File &enclosed) {
        make_room();
        if (TEMP_FAILURE_RETRY(recvmsg(socket, &header, 0)) <= 0)
            return false;
        int descriptor = -1;
        if (const cmsghdr *enclosure = CMSG_FIRSTHDR(&header))
            std::memcpy(&descriptor, CMSG_DATA(enclosure), sizeof descriptor);
        enclosed = File(descriptor);
        return true;
    }
    void make_room() {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
    }

    int name = farewell;
    iovec body{&name, sizeof name};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
    msghdr header{};
};

/// A dying process may give up its locks long after its sockets.
void await_end(pid_t parent) {
    const File process(static_cast<int>(syscall(SYS_pidfd_open, parent, 0)));
    pollfd end{process.get(), POLLIN, 0};
    if (process && getppid() == parent) // or else its number may be another's by now
        TEMP_FAILURE_RETRY(poll(&end, 1, -1));
}

[[noreturn]] void serve(int socket, pid_t writer, const Framing &framing) {
    // Out of the way of a kill by group or by name, and holding nothing that others wait for.
    setsid();
    prctl(PR_SET_NAME, "log-mender");
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);

    std::map<int, File> logs;
    Message message;
    for (File log; message.receive(STDIN_FILENO, log);) {
        if (message.name == farewell)
            _exit(0);
        if (log)
            logs[message.name] = std::exchange(log, {});
        else
            logs.erase(message.name);
    }
    const auto mend_all = [&] {
        for (auto entry = logs.begin(); entry != logs.end();)
            entry = mend_if_alone(entry->second, framing) ? logs.erase(entry) : std::next(entry);
        return logs.empty();
    };
    if (!mend_all()) {
        await_end(writer);
        persist(mend_all); // another writer of the same log may be dying too
    }
    _exit(0);
}

} // namespace

std::shared_ptr<Mender> Mender::of(const Framing &framing) {
    static std::mutex mutex;
    static std::map<const Framing *, std::weak_ptr<Mender>> menders;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Mender> mender = menders[&framing].lock();
    if (!mender)
        menders[&framing] = mender = std::make_shared<Mender>(framing);
    return mender;
}

Mender::Mender(const Framing &framing) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    _socket = File(ends[0]);
    const File far_end(ends[1]);
    const SignalShield shield;
    const pid_t writer = getpid();
    _process = fork();
    if (_process == 0)
        serve(far_end.get(), writer, framing);
}

Mender::~Mender() {
    if (_process <= 0)
        return;
    // Not by a signal, since privileges may have been dropped since its start.
    const bool told =
        TEMP_FAILURE_RETRY(send(_socket.get(), &farewell, sizeof farewell, MSG_NOSIGNAL)) > 0;
    TEMP_FAILURE_RETRY(waitpid(_process, nullptr, told ? 0 : WNOHANG));
}

// Opened anew, so that the mender does not share the writer's lock.
void Mender::watch(const File &log) const {
    Message message;
    message.name = log.get();
    message.send(_socket, open_again(log, O_WRONLY | O_APPEND));
}

void Mender::forget(const File &log) const {
    Message message;
    message.name = log.get();
    message.send(_socket, {});
}

} // namespace weir
