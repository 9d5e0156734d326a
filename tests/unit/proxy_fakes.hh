// A proxy thread without sockets or a clock, for unit tests and fuzz targets.
#pragma once

#include <deque>
#include <utility>

#include "proxy/core/memory.hh"
#include "proxy/pool/forward.hh"
#include "proxy/stream/framing_stage.hh"

namespace weir::proxy::fake {

class FakeChannel;

/// The far end of a connection. It outlives the proxy's end.
struct Peer {
    /// Null once the proxy has closed its end.
    FakeChannel *channel = nullptr;
    /// All that the proxy has written.
    std::string received;
    /// All that the peer has sent, and how much of it the proxy has read.
    std::string sent;
    size_t read_size = 0;
    bool has_ended = false;
    /// It takes no bytes for now.
    bool is_stalled = false;
    bool is_reset = false;

    void send(std::string_view bytes) { sent += has_ended ? std::string_view() : bytes; }
};

/// Calls its receiver in the order in which `Socket` does.
class FakeChannel : public Channel, private Deferred {
  public:
    FakeChannel(Scheduler &scheduler, Peer &peer, bool is_connected)
        : _scheduler(scheduler), _peer(peer),
          _state(is_connected ? State::open : State::connecting) {
        active_at = scheduler.now();
        peer.channel = this;
    }
    ~FakeChannel() override { _peer.channel = nullptr; }

    /// Does what a socket does at an event, and returns whether anything happened.
    bool poll() {
        if (_state == State::closed)
            return false;
        if (_peer.is_reset) {
            reset();
            return true;
        }
        if (_state == State::connecting) {
            if (_peer.is_stalled)
                return false;
            _state = State::open;
            flush();
            receiver->on_connected();
            return true;
        }
        const bool may_write = !_peer.is_stalled && std::exchange(_is_blocked, false);
        if (may_write)
            flush();
        return read() || may_write;
    }

    void flush() override {
        if (_state != State::connecting)
            _scheduler.defer(*this);
    }
    void set_reading(bool is_reading) override { _is_reading = is_reading; }
    void end_output() override { flush(); }
    void close(bool) override {
        if (_state != State::closed)
            _state = _state == State::connecting ? State::closed : State::closing;
        input.clear();
        flush();
    }
    void reset() override {
        _state = State::closed;
        flush();
    }

  private:
    enum class State : uint8_t { connecting, open, closing, closed };

    virtual void on_gone() {}

    bool read() {
        if (_state != State::open || !_is_reading || _has_input_ended)
            return false;
        if (_peer.read_size == _peer.sent.size()) {
            if ((_has_input_ended = _peer.has_ended))
                receiver->on_input_end();
            return _has_input_ended;
        }
        active_at = _scheduler.now();
        input.append(std::string_view(_peer.sent).substr(_peer.read_size));
        _peer.read_size = _peer.sent.size();
        receiver->on_input();
        input.compact();
        return true;
    }

    void write() {
        if (_state == State::open)
            receiver->before_write();
        _is_blocked = _peer.is_stalled && !output.empty();
        if (_state != State::closed && !_is_blocked && !output.empty()) {
            active_at = _scheduler.now();
            _peer.received += output.text();
            output.clear();
        }
        if (_state == State::closing && output.empty())
            _state = State::closed;
        if (_state == State::open && backlog() < high_water() / 4)
            receiver->on_drained();
    }

    void run_deferred() override {
        if (_state != State::closed)
            write();
        if (_state != State::closed || !std::exchange(_peer.channel, nullptr))
            return;
        receiver->on_closed();
        on_gone();
    }

    Scheduler &_scheduler;
    Peer &_peer;
    State _state;
    bool _is_reading = true;
    bool _is_blocked = false;
    bool _has_input_ended = false;
};

class FakeNetwork final : public Network {
  public:
    explicit FakeNetwork(Scheduler &scheduler) : _scheduler(scheduler) {}

    std::unique_ptr<Channel> connect(const Dial &dial) override {
        Peer &peer = peers.emplace_back();
        peer.is_reset = refuses;
        auto channel = std::make_unique<FakeChannel>(_scheduler, peer, false);
        channel->output.append(dial.preamble);
        return channel;
    }

    /// One for each connection to a server, in the order in which they were opened.
    std::deque<Peer> peers;
    bool refuses = false;

  private:
    Scheduler &_scheduler;
};

/// A framer, any further stages, and a pool of two servers.
class Rig {
  public:
    Rig(std::shared_ptr<const Protocol> protocol, std::vector<std::shared_ptr<StageBase>> stages,
        PoolSettings settings = {})
        : _pool(lane, network, pool_of(std::move(settings))) {
        scheduler.begin_round(second, first_wall_time);
        stages.insert(stages.begin(), std::make_shared<FramingStage>(std::move(protocol)));
        stages.push_back(std::make_shared<ForwardStage>(_pool));
        for (const std::shared_ptr<StageBase> &stage : stages)
            _pipeline.nodes.emplace_back("stage", stage);
        for (size_t at = 1; at < stages.size(); ++at)
            _pipeline.nodes[at - 1].outputs = {&_pipeline.nodes[at]};
    }
    ~Rig() {
        for (const Peer &client : clients)
            if (client.channel)
                client.channel->reset();
        scheduler.settle();
        _pool.close();
        scheduler.settle();
    }

    /// Connects a new client.
    Peer &accept() {
        auto *connection = new Connection(_pipeline, clients.emplace_back());
        connection->hand_to(open_session(connection->client, *connection, _pipeline.nodes.front()),
                            scheduler);
        connection->session->start();
        return clients.back();
    }

    /// Lets the time pass, and then runs rounds until nothing is left to do.
    void run(Time delay = 0) {
        const Time now = scheduler.now() + delay;
        for (bool is_busy = true; is_busy;) {
            scheduler.begin_round(now, first_wall_time + now);
            is_busy = poll(clients);
            is_busy |= poll(network.peers);
            scheduler.end_round();
            scheduler.mailbox()->deliver();
            is_busy |= scheduler.next_deadline() <= now || _known_peers != network.peers.size();
            _known_peers = network.peers.size();
        }
    }

    std::deque<Peer> clients;
    Scheduler scheduler;
    FakeNetwork network{scheduler};
    Lane lane{scheduler, 0, [](const std::string &) {}};

  private:
    static constexpr Time first_wall_time = 1'700'000'000 * second;

    /// It owns itself.
    struct Connection final : FakeChannel {
        Connection(Pipeline &pipeline, Peer &peer)
            : FakeChannel(pipeline.lane.scheduler, peer, true),
              client(pipeline.lane, pipeline.limits) {
            client.channel = this;
        }
        ~Connection() override { session.reset(); }
        void on_gone() override { client.lane.scheduler.retire(this); }

        Client client;
    };

    static std::shared_ptr<SharedPool> pool_of(PoolSettings settings) {
        auto shared = std::make_shared<SharedPool>(std::move(settings));
        shared->set_servers(parse_servers("192.0.2.1:80 192.0.2.2:80"));
        return shared;
    }

    static bool poll(const std::deque<Peer> &peers) {
        bool is_busy = false;
        for (size_t at = 0, count = peers.size(); at < count; ++at)
            is_busy |= peers[at].channel && peers[at].channel->poll();
        return is_busy;
    }

    PoolLane _pool;
    Pipeline _pipeline{lane};
    size_t _known_peers = 0;
};

/// The memory that is counted beside whole blocks, of which a thread keeps some for later.
inline uint64_t memory_beside_blocks() {
    // The block that is being filled may be a larger one, so it is used up.
    Slices rest;
    rest.commit(Slices::room(1).size);
    Slices::room(1);
    rest.clear();
    return memory::used() % (sizeof(Block) + Block::standard_size);
}

} // namespace weir::proxy::fake
