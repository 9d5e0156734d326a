#include "proxy/delegation/delegated_socket.hh"

#include <sys/epoll.h>

#include <system_error>

#include "proxy/core/endpoint.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy::delegation {
namespace {

using namespace std::string_view_literals;

/// Most clients send a request sooner, and then the pair needs no watch of its own.
constexpr Time max_unwatched_time = 10 * millisecond;
/// The first bytes of TLS, of HTTP/2, and of the PROXY protocol. No server takes any of them for a
/// request of HTTP/1, so a client cannot use them to get one past the stages.
constexpr std::string_view opaque_beginnings[] = {"\x16\x03",      "PRI * HTTP/2.0\r\n",
                                                  "PROXY TCP4 ",   "PROXY TCP6 ",
                                                  "PROXY UNKNOWN", "\r\n\r\n\0\r\nQUIT\n"sv};

Endpoint endpoint_at(const Addresses &addresses, const Addresses::End &end) {
    sockaddr_storage address;
    addresses.write(end, address);
    return endpoint_of(address);
}

} // namespace

/// Waits for the first bytes, which tell whether the connection is for the stages.
class DelegatedSocket::Sniffer final : public Session {
  public:
    explicit Sniffer(DelegatedSocket &socket)
        : _socket(socket), _timer(socket._frontend.loop, [this] { give_up(); }) {
        _timer.set_after(socket.client.limits.idle_timeout);
    }

    void on_input() override {
        for (const std::string_view beginning : opaque_beginnings) {
            const std::string first = _socket.input.text(beginning.size());
            if (first == beginning)
                return _socket.start_session(true);
            if (first == beginning.substr(0, first.size()))
                return;
        }
        _socket.start_session(false);
    }
    void on_input_end() override {
        _socket.start_session(_socket.input.empty());
        _socket.session->on_input_end();
    }
    void on_closed() override {}
    void drain() override { _timer.set_after(drain_grace); }
    Waiting waiting() const override { return Waiting::next_request; }
    size_t memory() const override { return 0; }

  private:
    void give_up() {
        if (!_socket._is_sniffing)
            return;
        _socket.client.lane.count(Count::idle_timeouts);
        _socket.close(false);
    }

    DelegatedSocket &_socket;
    Timer _timer;
};

DelegatedSocket::DelegatedSocket(Frontend &frontend, Handover handover,
                                 const ProgramSettings &settings)
    : ClientSocket(frontend, std::move(handover.client), Origin::handed_over), _frontend(frontend),
      _settings(settings), _message(handover.message), _program(std::move(handover.program)),
      _tcp(std::move(handover.tcp)), _real(std::move(handover.real)),
      _watch_timer(frontend.loop, [this] { watch_program(); }) {
    client.peer = endpoint_at(_message.addresses, _message.addresses.peer);
    client.local = endpoint_at(_message.addresses, _message.addresses.local);
    client.is_delegated = true;
    client.reaches_only_program = settings.reaches_only_program;
    client.is_draining = frontend.is_draining();
    client.lane.count(Count::connections);
    frontend.add_descriptors(_tcp ? 1 : 0);
    _is_sniffing = settings.opaque_node != nullptr;
    if (_is_sniffing)
        serve(std::make_unique<Sniffer>(*this));
    else
        start_session(false);
    if (_program)
        _watch_timer.set_after(max_unwatched_time);
}

void DelegatedSocket::start_session(bool is_opaque) {
    _is_sniffing = false;
    if (is_opaque && !input.empty())
        client.lane.count(Count::opaque_connections);
    serve(open_session(client, *this,
                       is_opaque ? *_settings.opaque_node : _frontend.pipeline.nodes.front()));
}

File DelegatedSocket::take_program() {
    stop_watching_program();
    return std::move(_program);
}

void DelegatedSocket::watch_program() try {
    _frontend.loop.watch(_program.get(), EPOLLIN | EPOLLRDHUP, _watch);
    _watch.is_on = true;
} catch (const std::system_error &error) {
    fail(error.code().value());
}

void DelegatedSocket::stop_watching_program() {
    _watch_timer.cancel();
    if (std::exchange(_watch.is_on, false))
        _frontend.loop.unwatch(_program.get());
}

void DelegatedSocket::on_program_event() {
    stop_watching_program();
    if (is_closing())
        return;
    if (_is_sniffing)
        return start_session(true);
    // A relay's request only waits in a stage, and will find what the program has sent.
    if (session->is_tunnel())
        return;
    client.program_takes_no_more = true;
    session->drain();
}

/// The module cuts the bytes into other pieces than the program wrote, and Nagle's algorithm could
/// hold the last one back for a delayed ACK. A reply that leaves in one piece needs no call.
void DelegatedSocket::before_send() {
    if (++_sends == 2 && !_tcp)
        _real->prefer_no_delay();
}

void DelegatedSocket::before_close() {
    _real->take_reset_wish();
    _real.reset();
    _frontend.add_descriptors(_tcp ? -1 : 0);
    _tcp = File();
    take_program();
}

} // namespace weir::proxy::delegation
