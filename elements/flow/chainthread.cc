#include <click/config.h>
#include "chainthread.hh"
#include "engine/core/lockstep.hh"
CLICK_DECLS

namespace weir::host {
namespace {

constexpr Time flush_period = 250 * millisecond;
/// How long a packet that has its timestamp may take to show up in a ring.
constexpr Time ring_delay = 20 * millisecond;

::Packet *with_edit(::Packet *packet, const Frame &edited) {
    WritablePacket *own = packet->uniqueify();
    if (own)
        std::copy(edited.bytes.begin(), edited.bytes.end(), own->data());
    return own;
}

bool reads_payloads(const Options &options, const Plan &plan) {
    const auto takes_data = [](const Plan::Node &node) {
        return (node.subscription.events | node.subscription.also).meets(EventKind::data);
    };
    return options.decode.verify_checksums ||
           std::any_of(plan.nodes().begin(), plan.nodes().end(), takes_data);
}

} // namespace

ChainThread::ChainThread(const ChainSettings &settings, std::shared_ptr<Engine> engine,
                         const Options &options, const Plan &plan, int thread)
    : _settings(settings), _follower(options.follower),
      _reads_payloads(reads_payloads(options, plan)),
      _uses_wall_clock(settings.frames.always_uses_wall_clock()), _number(options.thread),
      _shared_engine(std::move(engine)), _timer(settings.classifier) {
    _timer.initialize(settings.classifier);
    _timer.move_thread(thread);
    _timer.schedule_now();
}

void ChainThread::push(PacketBatch *batch) {
    PacketList passed;
    PacketList dropped;
    PacketList sent;
    process(batch, passed, dropped, sent);
    passed.send(*_settings.last_stage, 0, _settings.sends_singly);
    dropped.send(*_settings.classifier, 1, _settings.sends_singly);
    complete(sent);
}

void ChainThread::push_sent(PacketList &sent) const {
    sent.send(*_settings.classifier, _settings.is_running ? 2 : _settings.classifier->noutputs());
}

void ChainThread::complete(PacketList &sent) const {
    push_sent(sent);
    for (ChainListener *listener : _settings.listeners)
        listener->after_batch(_number);
}

inline void ChainThread::process(PacketBatch *batch, PacketList &passed, PacketList &dropped,
                                 PacketList &sent) {
    const io::Gate::Turn turn = take_turn();
    const Time now = _settings.frames.wall_time();
    _uses_wall_clock = _uses_wall_clock || _settings.frames.uses_wall_clock(*batch->first());
    auto &[packets, frames, outcomes, positions, known] = _slice;
    for (::Packet *next = batch->first(); next;) {
        size_t count = 0;
        for (; next && count < Slice::size; next = next->next(), ++count) {
            packets[count] = next;
            frames[count] = _settings.frames.frame_of(*next, now);
        }
        if (_follower) {
            for (size_t i = 0; i < count; ++i)
                positions[i] = anno::position(*packets[i]);
            _follower->expect(positions.data());
            if (_reads_payloads)
                _follower->fetch_ahead(frames.data(), count);
        }
        if (_settings.upstream) {
            for (size_t i = 0; i < count; ++i)
                known[i] = _settings.upstream->classification_of(*packets[i]);
            _engine.process(frames.data(), known.data(), outcomes.data(), count);
        } else {
            _engine.process(frames.data(), outcomes.data(), count);
        }
        if (_settings.split_watch && !_settings.split_watch->has_ended())
            watch_for_splits(count);
        const Frame *edited = _engine.edited().data();
        for (size_t i = 0; i < count; ++i) {
            ::Packet *packet = outcomes[i].edited ? with_edit(packets[i], *edited++) : packets[i];
            if (!packet)
                continue;
            annotate(*packet, frames[i], outcomes[i]);
            (outcomes[i].drop ? dropped : passed).append(packet);
        }
        collect_sent(sent);
    }
    if (follows_real_time())
        wake_for_timers(0);
}

void ChainThread::watch_for_splits(size_t count) {
    for (size_t i = 0; i < count; ++i) {
        const Outcome &outcome = _slice.outcomes[i];
        const Flow *flow = outcome.first ? _engine.find(outcome.flow) : nullptr;
        if (flow && _settings.split_watch->add(flow->key, click_current_cpu_id()))
            click_chatter("%s: warning: threads see only one direction of some flows, which are "
                          "then not inspected whole; make the source symmetric, or use one thread",
                          _settings.classifier->name().c_str());
    }
}

void ChainThread::report_dropped(const ::Packet *packet, Anomaly reason) {
    const io::Gate::Turn turn = take_turn();
    const Frame none{{}, Timestamp::now().nsecval()};
    const FrameReader &frames = _settings.frames;
    _engine.report_dropped(packet ? frames.frame_of(*packet, frames.wall_time()) : none, reason);
}

void ChainThread::collect_sent(PacketList &sent) const {
    for (const auto &[frame, outcome] : _engine.sent()) {
        ::Packet *packet = ::Packet::make(frame.bytes.data, frame.bytes.size);
        if (!packet)
            continue;
        SourceElement::describe(*packet, frame);
        annotate(*packet, frame, outcome);
        sent.append(packet);
    }
}

inline void ChainThread::annotate(::Packet &packet, const Frame &frame,
                                  const Outcome &outcome) const {
    packet.set_anno_u8(_settings.flags_offset,
                       outcome.in_flow * anno::in_flow | outcome.direction * anno::from_server |
                           outcome.first * anno::first | outcome.last * anno::last |
                           outcome.ignored * anno::ignored);
    anno::set_flow(packet, outcome.flow, _number);
    if (outcome.painted || _settings.paint)
        SET_PAINT_ANNO(&packet, outcome.painted ? outcome.paint : uint8_t{outcome.direction});
    if (_settings.aggregate)
        SET_AGGREGATE_ANNO(&packet, outcome.serial);
    // An edit may have moved the bytes.
    if (_settings.headers)
        _settings.headers->mark(
            packet, {{packet.data(), packet.length()}, frame.time, frame.wire_length, frame.link});
}

void ChainThread::begin_block(const std::vector<Time> &stamps) {
    _follower->begin_block(stamps);
}

void ChainThread::end_block() {
    PacketList sent;
    {
        const io::Gate::Turn turn = take_turn();
        _follower->run_out([&](Time stamp) {
            _engine.advance(stamp);
            collect_sent(sent);
        });
        _engine.process(nullptr, nullptr, 0); // an empty batch still checks the memory cap
        collect_sent(sent);
        _follower->end_block();
    }
    complete(sent);
}

void ChainThread::tick() {
    PacketList sent;
    if (const io::Gate::Turn turn = take_turn(); follows_real_time()) {
        keep_time(sent);
    } else {
        _engine.flush();
        _timer.schedule_after_msec(1000);
    }
    complete(sent);
}

Time ChainThread::lag() const {
    return _uses_wall_clock ? 0 : ring_delay;
}

// Advances the engine's clock to the present, unless packets are waiting in a ring. Those are older
// than the present, so their timestamps must move the clock instead.
void ChainThread::keep_time(PacketList &sent) {
    const Time now = Timestamp::now().nsecval();
    const auto &sources = _settings.live_sources;
    const bool behind =
        std::any_of(sources.begin(), sources.end(),
                    [](const SourceElement *source) { return source->is_behind(); });
    if (!behind) {
        _engine.advance(now - lag());
        collect_sent(sent);
    }
    if (now >= _flush_time || now < _flush_time - flush_period) {
        _engine.flush();
        _flush_time = now + flush_period;
    }
    _wake_time = never;
    wake_for_timers(behind ? ring_delay : 0);
}

void ChainThread::wake_for_timers(Time least_span) {
    const Time due = std::min(_engine.next_timer() + lag(), _flush_time);
    if (due >= _wake_time)
        return;
    _wake_time = due;
    _timer.schedule_after(
        Timestamp::make_nsec(std::max<Time>(due - Timestamp::now().nsecval(), least_span)));
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirChainThread)
