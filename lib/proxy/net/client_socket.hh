// A client's connection, as a frontend keeps it.
#pragma once

#include "proxy/core/client.hh"
#include "proxy/net/socket.hh"

namespace weir::proxy {

class Frontend;

/// It owns itself, and is retired when it closes.
class ClientSocket : public Socket {
  public:
    ClientSocket(Frontend &frontend, File file, Origin origin);
    ~ClientSocket() override;

    /// Gives the connection to its real session, which is started before it sees any input.
    void serve(std::unique_ptr<Session> first_session);

    Session::Waiting waiting() const;
    size_t total_memory() const;
    /// Its place is free at once, although the socket closes only at the end of the round.
    void evict(Count reason);

    Client client;

  private:
    Time stall_timeout() const final;
    void on_stall() final { client.lane.count(Count::stall_timeouts); }
    void on_gone() final;
    void leave();

    Frontend &_frontend;
    ListHook<ClientSocket> _hook{this};
};

} // namespace weir::proxy
