// Reads a client's messages, and returns the replies: at once if they have IDs, and else in order.
#include "proxy/core/memory.hh"
#include "proxy/message/protocol.hh"

namespace weir::proxy {
namespace {

class MessageSession final : public Session, private Deferred {
  public:
    MessageSession(const MessageProtocol &protocol, Client &client, Channel &channel, Node &first)
        : _protocol(protocol), _client(client), _channel(channel), _first(first), _reader(protocol),
          _timer(client.lane.scheduler, [this] { on_timeout(); }) {
        _timer.set(deadline());
    }
    ~MessageSession() override {
        for (const Turn *turn : _turns.members())
            delete turn;
    }

    void on_input() override { advance(); }
    void on_input_end() override {
        _has_input_ended = true;
        advance();
    }
    void on_closed() override { close(); }
    void on_drained() override {
        if (_is_paused)
            _client.lane.scheduler.defer_to_next_round(*this);
    }
    void drain() override {
        _drains_at = std::min(_drains_at, _client.lane.now() + drain_grace);
        _timer.set(deadline());
    }
    Waiting waiting() const override {
        return !_turns.empty() ? Waiting::server
               : has_partial() ? Waiting::client
                               : Waiting::next_request;
    }
    size_t memory() const override {
        size_t size = _reader.partial_size();
        for (const Turn *turn = _turns.front(); turn; turn = turn->hook.next())
            size += turn->exchange.memory() + turn->request.bytes.size() + turn->held.size();
        return size;
    }

  private:
    struct Turn final : Retirable, Requester {
        Turn(MessageSession &session, Slices message)
            : session(session), exchange(session._client, *this, session._protocol),
              request(std::move(message)) {}

        void on_reply(Slices &, bool) override { session.answer(*this); }
        void on_reply_body(Slices &, bool) override {}
        void on_done() override { session._client.lane.scheduler.defer(session); }
        size_t reply_backlog() const override { return 0; }
        void resume_request() override {}

        MessageSession &session;
        Exchange exchange;
        RequestMessage request;
        ListHook<Turn> hook{this};
        std::optional<uint64_t> id;
        Slices held;
        size_t size = request.bytes.size();
        bool is_independent = false;
        bool is_started = false;
        bool is_answered = false;
    };

    bool has_partial() const { return _reader.partial_size() != 0 || !_channel.input.empty(); }
    void run_deferred() override { advance(); }

    void advance() try {
        pass_replies();
        while (!_is_closed && !(_is_paused = must_pause())) {
            if (Turn *last = _turns.back(); last && !last->is_started) {
                start_turn(*last);
                continue;
            }
            std::optional<Slices> message = _reader.read(Direction::request, _channel.input);
            if (!message)
                break;
            add(std::move(*message));
        }
        if (_turns.empty() &&
            ((_has_input_ended && !_is_paused) || _client.lane.now() >= _drains_at))
            close();
        if (_is_closed)
            return;
        _channel.set_reading(!_is_paused);
        _timer.set(deadline());
    } catch (const std::exception &) {
        _client.lane.count(Count::malformed);
        close();
    }

    /// A request that is paired by order runs beside earlier ones only if all are of one sort, since
    /// independent requests may use other connections than the rest.
    bool must_pause() const {
        const Turn *last = _turns.back();
        if (last && !last->is_started)
            return !last->id && last->is_independent != _turns.front()->is_independent;
        return _turn_count >= MessageProtocol::max_outstanding ||
               _request_bytes >= Framer::max_message_size ||
               _channel.backlog() >= memory::high_water() || _client.lane.now() >= _drains_at;
    }

    void add(Slices message) {
        message.compact();
        auto turn = std::make_unique<Turn>(*this, std::move(message));
        turn->id = _reader.framer().id_of(turn->request.bytes);
        turn->is_independent = !turn->id && _reader.framer().is_independent(turn->request.bytes);
        // A client repeats a request whose reply is late. The first one will still be answered.
        for (const Turn *other = _turns.front(); other && turn->id; other = other->hook.next())
            if (other->id == turn->id && !other->is_answered)
                return;
        ++_turn_count;
        _request_bytes += turn->size;
        _turns.push_back(turn.release()->hook);
    }

    void start_turn(Turn &turn) {
        turn.is_started = true;
        turn.exchange.set_head(Direction::request, &turn.request);
        turn.exchange.meta<MessageProtocol::Facts>().is_independent = turn.is_independent;
        Slices none;
        turn.exchange.receive(Direction::request, none, true);
        turn.exchange.start(_first);
    }

    void answer(Turn &turn) try {
        Slices message = turn.exchange.head<ReplyMessage>().bytes;
        _reader.framer().write(Direction::reply, message, turn.id ? _channel.output : turn.held);
        turn.is_answered = true;
        _channel.flush();
    } catch (const std::exception &fault) {
        _client.lane.count(Count::stage_faults);
        _client.lane.report(std::string("cannot send a reply: ") + fault.what());
    }

    void pass_replies() {
        bool is_first = true;
        for (Turn *next = _turns.front(); Turn *turn = next;) {
            next = turn->hook.next();
            if (!turn->exchange.is_done() || !(turn->id || is_first)) {
                is_first = false;
                continue;
            }
            // The protocol has no way to say that a request failed, other than to close.
            if (!turn->is_answered)
                return close();
            _channel.output.take_from(turn->held);
            _channel.flush();
            --_turn_count;
            _request_bytes -= turn->size;
            turn->hook.unlink();
            _client.lane.scheduler.retire(turn);
        }
    }

    void close() {
        if (std::exchange(_is_closed, true))
            return;
        _timer.cancel();
        _channel.close(true);
        while (Turn *turn = _turns.pop_front()) {
            turn->exchange.abort();
            _client.lane.scheduler.retire(turn);
        }
    }

    Time deadline() const {
        if (!_turns.empty() || _is_closed)
            return never;
        const ClientLimits &limits = _client.limits;
        return std::min(_drains_at, _channel.active_at + (has_partial() ? limits.stall_timeout
                                                                        : limits.idle_timeout));
    }

    void on_timeout() {
        if (const Time later = deadline(); later >= _client.lane.now())
            return _timer.set(later);
        if (_drains_at == never)
            _client.lane.count(has_partial() ? Count::stall_timeouts : Count::idle_timeouts);
        close();
    }

    const MessageProtocol &_protocol;
    Client &_client;
    Channel &_channel;
    Node &_first;
    MessageReader _reader;
    Timer _timer;
    /// It owns them. Only the last one may be waiting to start.
    List<Turn> _turns;
    unsigned _turn_count = 0;
    size_t _request_bytes = 0;
    /// From this time on it takes no request.
    Time _drains_at = never;
    bool _is_paused = false;
    bool _has_input_ended = false;
    bool _is_closed = false;
};

} // namespace

std::unique_ptr<Session> MessageProtocol::make_session(Client &client, Channel &channel,
                                                       Node &first) const {
    return std::make_unique<MessageSession>(*this, client, channel, first);
}

} // namespace weir::proxy
