#include "proxy/net/client_socket.hh"

#include "proxy/net/frontend.hh"

namespace weir::proxy {

/// What a connection takes beside its buffers.
constexpr int64_t connection_size = 1 << 10;

ClientSocket::ClientSocket(Frontend &frontend, File file, Origin origin)
    : Socket(frontend.loop, std::move(file), origin),
      client(frontend.pipeline.lane, frontend.pipeline.limits), _frontend(frontend) {
    client.channel = this;
    frontend._clients.push_back(_hook);
    ++frontend._connections;
    memory::add(connection_size);
}

ClientSocket::~ClientSocket() {
    session.reset();
    memory::add(-connection_size);
}

void ClientSocket::serve(std::unique_ptr<Session> first_session) {
    Slices early = std::move(input);
    hand_to(std::move(first_session), _frontend.loop);
    input = std::move(early);
    session->start();
    // With TLS, the bytes that have arrived are still encrypted.
    if (!input.empty() && !client.is_tls)
        session->on_input();
    if (client.is_draining)
        session->drain();
}

Session::Waiting ClientSocket::waiting() const {
    return is_closing() && backlog() == 0 ? Session::Waiting::next_request
           : backlog() != 0               ? Session::Waiting::client
                                          : session->waiting();
}

size_t ClientSocket::total_memory() const {
    return connection_size + memory() + session->memory();
}

void ClientSocket::evict(Count reason) {
    client.lane.count(reason);
    leave();
    reset();
}

Time ClientSocket::stall_timeout() const {
    return session->is_tunnel() ? client.limits.tunnel_timeout : client.limits.stall_timeout;
}

void ClientSocket::on_gone() {
    if (has_failed_handshake())
        client.lane.count(Count::failed_handshakes);
    leave();
    client.lane.scheduler.retire(this);
}

void ClientSocket::leave() {
    _frontend._connections -= _hook.is_linked();
    _hook.unlink();
}

} // namespace weir::proxy
