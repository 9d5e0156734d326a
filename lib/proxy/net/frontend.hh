// The clients of one source on one thread, kept within the limits on connections and memory.
#pragma once

#include <deque>

#include "proxy/net/client_socket.hh"

namespace weir::proxy {

/// Brings a frontend its clients.
class Entrance {
  public:
    virtual ~Entrance() = default;

    virtual void set_accepting(bool is_accepting) = 0;
    /// Admits the clients that are waiting, and then no more.
    virtual void shut() = 0;
};

class Frontend {
  public:
    /// `max_connections` may be 0: see `limit_connections`.
    Frontend(Loop &loop, Lane &lane, const ClientLimits &limits, size_t max_connections);
    ~Frontend() { set_accepting(false); }

    template <typename Kind, typename... Arguments>
    Kind &make_entrance(Arguments &&...arguments) {
        _entrance = std::make_unique<Kind>(*this, std::forward<Arguments>(arguments)...);
        return static_cast<Kind &>(*_entrance);
    }
    /// For a frontend without `max_connections`. Each client is taken to need two descriptors at most.
    void limit_connections(size_t count) { _default_limit = count; }
    /// Begins to accept. The pipeline must be complete, with its first node at the front.
    void start() { set_accepting(true); }
    /// Stops accepting, and closes each connection once it has no request.
    void drain();
    /// Resets every connection.
    void close();
    /// Any thread may call it.
    size_t connections() const { return _connections.load(std::memory_order_relaxed); }

    /// Closes the connections that hold the most memory, if the process is near its cap.
    static void enforce_memory_cap(std::deque<Frontend> &frontends);

    /// The rest is for the entrance.
    bool is_full() const;
    /// Makes room for the client that waits at `descriptor`, by closing idle ones if need be. If
    /// that fails, it pauses the entrance and returns false.
    bool find_room(int descriptor);
    /// Counts descriptors beyond the two of each client.
    void add_descriptors(int change) { _other_descriptors += change; }
    /// Closes some connections that wait for their clients, and returns whether there were any.
    bool make_room();
    /// Stops accepting for a moment.
    void pause();
    bool is_draining() const { return _is_draining; }
    /// Any thread may count clients that are on their way here, so that a drain waits for them.
    void expect(int change) { _connections += change; }

    Loop &loop;
    Pipeline pipeline;

  private:
    friend class ClientSocket;

    void set_accepting(bool is_accepting);

    std::unique_ptr<Entrance> _entrance;
    const size_t _max_connections;
    size_t _default_limit = SIZE_MAX;
    size_t _other_descriptors = 0;
    List<ClientSocket> _clients;
    std::atomic<size_t> _connections = 0;
    Timer _resume_timer;
    bool _is_accepting = false;
    bool _is_draining = false;
};

} // namespace weir::proxy
