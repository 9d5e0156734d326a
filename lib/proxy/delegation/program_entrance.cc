#include "proxy/delegation/program_entrance.hh"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <system_error>

#include "base/unix_socket.hh"

namespace weir::proxy::delegation {

namespace {

constexpr int messages_per_round = 64;

bool has_handover_next(const File &link) {
    Message next;
    return recv(link.get(), &next, sizeof next, MSG_PEEK) > 0 && next.kind == Kind::handover;
}

} // namespace

ProgramEntrance::ProgramEntrance(Frontend &frontend, int listener, uid_t user,
                                 ProgramSettings settings, std::shared_ptr<EntranceGroup> group)
    : _frontend(frontend), _listener(fcntl(listener, F_DUPFD_CLOEXEC, 0)), _user(user),
      _settings(settings), _group(std::move(group)) {
    if (!_listener)
        throw std::system_error(errno, std::generic_category(), "cannot share a listener");
    const std::lock_guard lock(_group->mutex);
    _group->members.push_back(this);
}

void ProgramEntrance::leave_group() {
    const std::lock_guard lock(_group->mutex);
    std::vector<ProgramEntrance *> &members = _group->members;
    members.erase(std::remove(members.begin(), members.end(), this), members.end());
}

void ProgramEntrance::set_accepting(bool is_accepting) {
    const auto change = [&](const File &socket, Watcher &watcher) {
        Loop &loop = _frontend.loop;
        is_accepting ? loop.watch(socket.get(), EPOLLIN, watcher) : loop.unwatch(socket.get());
    };
    _is_accepting = is_accepting;
    change(_listener, *this);
    for (Link &link : _links)
        change(link.socket, link);
}

/// After the shutdown a program's next handover fails, and goes direct or to a successor. Those that
/// it has sent already can still be read.
void ProgramEntrance::shut() {
    leave_group();
    _listener = File();
    for (Link &link : _links) {
        shutdown(link.socket.get(), SHUT_RD);
        while (read_message(link))
            continue;
    }
    _links.clear();
}

void ProgramEntrance::on_events(uint32_t) try {
    File socket = accept_from(_listener.get());
    if (!socket && errno != EAGAIN)
        throw std::system_error(errno, std::generic_category(), "cannot accept a program");
    if (!socket)
        return;
    Message greeting;
    const ucred caller = peer_of(socket.get());
    if (caller.uid != _user || _links.size() >= max_links) {
        Lane &lane = _frontend.pipeline.lane;
        lane.count(Count::refused_programs);
        lane.report(caller.uid != _user
                        ? fmt::format("refused a program of user {}; only user {} may attach",
                                      caller.uid, _user)
                        : fmt::format("refused a program; {} are attached", max_links));
        greeting.kind = Kind::refusal;
    }
    if (!send_message(socket.get(), greeting) || greeting.kind == Kind::refusal)
        return;
    std::list<Link> added;
    Link &link = added.emplace_back(*this, std::move(socket));
    _frontend.loop.watch(link.socket.get(), EPOLLIN, link);
    _links.splice(_links.end(), added);
    _frontend.add_descriptors(1);
} catch (const std::system_error &error) {
    _frontend.pipeline.lane.report(error.what());
    _frontend.pause();
}

void ProgramEntrance::read(Link &link) {
    for (int left = messages_per_round; left > 0; --left) {
        const bool needs_room = _frontend.is_full() && has_handover_next(link.socket);
        if ((needs_room && !_frontend.find_room(link.socket.get())) || !read_message(link))
            break;
    }
    if (link.socket)
        return;
    _links.remove_if([&](const Link &other) { return &other == &link; });
    _frontend.add_descriptors(-1);
}

/// Returns whether there was one. It closes a link that has ended.
bool ProgramEntrance::read_message(Link &link) {
    Received received = receive_message(link.socket.get());
    const auto message = received.as<Message>();
    if (received.status == Received::nothing)
        return false;
    if (received.status == Received::closed || message.version != protocol_version) {
        if (_is_accepting)
            _frontend.loop.unwatch(link.socket.get());
        link.socket = File();
        return false;
    }
    if (message.kind == Kind::set_option)
        RealSocket::set_option(message);
    else if (message.kind == Kind::borrow)
        RealSocket::lend(received.files[0], received.files[1]);
    else if (message.kind == Kind::handover)
        take_handover(message, std::move(received.files));
    return true;
}

void ProgramEntrance::take_handover(const Message &message, std::array<File, 3> files) {
    auto &[client, program, tcp] = files;
    if (!program)
        return _frontend.pipeline.lane.report("lost a connection for lack of descriptors");
    auto real = std::make_unique<RealSocket>(message.cookie, (tcp ? tcp : client).get());
    distribute({message, std::move(client), std::move(program), std::move(tcp), std::move(real)});
}

/// A threaded program has only one link, so the thread that reads it passes connections on.
void ProgramEntrance::distribute(Handover handover) {
    std::unique_lock lock(_group->mutex);
    ProgramEntrance *idlest = this;
    for (ProgramEntrance *member : _group->members)
        if (member->_frontend.connections() < idlest->_frontend.connections())
            idlest = member;
    if (idlest == this) {
        lock.unlock();
        return admit(std::move(handover));
    }
    idlest->_frontend.expect(1);
    idlest->_frontend.loop.mailbox()->post(
        [idlest, handover = std::make_shared<Handover>(std::move(handover))] {
            idlest->admit(std::move(*handover));
            idlest->_frontend.expect(-1);
        });
}

void ProgramEntrance::admit(Handover handover) {
    new DelegatedSocket(_frontend, std::move(handover), _settings);
}

} // namespace weir::proxy::delegation
