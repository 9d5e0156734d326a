// A client's connection that a program has handed over, and the pair that leads back to the program.
#pragma once

#include "proxy/delegation/real_socket.hh"
#include "proxy/net/frontend.hh"

namespace weir::proxy::delegation {

struct Handover {
    Message message;
    File client;
    File program;
    /// It is there if `client` leads to another module.
    File tcp;
    std::unique_ptr<RealSocket> real;
};

struct ProgramSettings {
    /// No ToServers is behind the source.
    bool reaches_only_program = true;
    /// If it is set, connections that are plainly not HTTP/1 go straight to this node.
    Node *opaque_node = nullptr;
};

class DelegatedSocket final : public ClientSocket {
  public:
    DelegatedSocket(Frontend &frontend, Handover handover, const ProgramSettings &settings);
    ~DelegatedSocket() override { stop_watching_program(); }

    /// The end of the pair. It is empty after the first call.
    File take_program();
    const Message &handover() const { return _message; }
    const File &tcp_socket() const override { return _tcp ? _tcp : ClientSocket::tcp_socket(); }

  private:
    class Sniffer;
    /// Notices a program that speaks or closes before any request has gone to it.
    struct ProgramWatch final : proxy::Watcher {
        explicit ProgramWatch(DelegatedSocket &socket) : socket(socket) {}
        void on_events(uint32_t) override { socket.on_program_event(); }

        DelegatedSocket &socket;
        bool is_on = false;
    };

    void before_send() override;
    void before_close() override;
    bool ends_abortively() override {
        return client.program_has_closed && _real->take_reset_wish();
    }
    void watch_program();
    void stop_watching_program();
    void on_program_event();
    void start_session(bool is_opaque);

    Frontend &_frontend;
    const ProgramSettings &_settings;
    const Message _message;
    File _program;
    File _tcp;
    std::unique_ptr<RealSocket> _real;
    ProgramWatch _watch{*this};
    Timer _watch_timer;
    unsigned _sends = 0;
    bool _is_sniffing = false;
};

} // namespace weir::proxy::delegation
