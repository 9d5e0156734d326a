#include <click/config.h>
#include "flowclassifier.hh"
#include <click/packet_anno.hh>
#include <algorithm>
#include <random>
#include "../base/annotations.hh"
#include "../base/eventelement.hh"
#include "../base/support.hh"
#include "../events/eventdispatcher.hh"
#include "chainplan.hh"
#include "engine/summary.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::SizeArg;
using weir::host::SpanArg;

namespace {

constexpr uint32_t max_tunnel_depth = 16;

enum class Checksums : uint8_t { ignore, count, require };

} // namespace

int FlowClassifier::configure(Vector<String> &conf, ErrorHandler *errh) {
    namespace link = weir::link_type;
    static constexpr uint16_t links[] = {link::ethernet,  link::ethernet,   link::raw_ip,
                                         link::linux_sll, link::linux_sll2, link::null};
    weir::DecodeOptions &decode = _options.decode;
    weir::FlowOptions &flows = _options.flows;
    int link_choice = 0;
    Checksums checksums = Checksums::ignore;
    if (Args(conf, this, errh)
            .read("LINK", ChoiceArg{{"auto", "ethernet", "ip", "sll", "sll2", "null"}}, link_choice)
            .read("CLOCK", ChoiceArg{{"packet", "wall"}}, _clock)
            .read("INLINE", flows.forwarding)
            .read("CAPACITY", BoundedIntArg(1U, weir::FlowOptions::max_capacity), flows.capacity)
            .read("IDLE_TIMEOUT", SpanArg(), flows.idle_timeout)
            .read("TCP_TIMEOUT", SpanArg(), flows.tcp_timeout)
            .read("HANDSHAKE_TIMEOUT", SpanArg(), flows.handshake_timeout)
            .read("CLOSED_TIMEOUT", SpanArg(), flows.closed_timeout)
            .read("ACTIVE_TIMEOUT", SpanArg(), flows.active_timeout)
            .read("TUNNEL_DEPTH", BoundedIntArg(0U, max_tunnel_depth), decode.tunnel_depth)
            .read("TUNNEL_ID", decode.key_on_tunnel)
            .read("TEREDO_ANY_PORT", decode.teredo_on_any_port)
            .read("VLAN", decode.key_on_vlan)
            .read("CHECKSUM", ChoiceArg{{"ignore", "count", "require"}}, checksums)
            .read("FRAGMENT_TIMEOUT", SpanArg(), decode.fragment_timeout)
            .read("FRAGMENT_MEMORY", SizeArg(), decode.fragment_memory)
            .read("PAINT", _paint)
            .read("AGGREGATE", _aggregate)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (decode.fragment_timeout == 0)
        return errh->error("FRAGMENT_TIMEOUT must be above 0, since senders reuse datagram IDs");

    _link = links[link_choice];
    // Other sources may leave anything in the annotation.
    _link_from_capture =
        link_choice == 0 && !weir::host::elements_of<Element>(*this, "FromCapture").empty();
    decode.verify_checksums = checksums != Checksums::ignore;
    flows.require_checksums = checksums == Checksums::require;
    flows.hash_seed = uint64_t{std::random_device()()} << 32 | std::random_device()();
    return 0;
}

void FlowClassifier::adjust(weir::Options &options) const {
    options.decode = _options.decode;
    options.flows = _options.flows;
}

int FlowClassifier::initialize(ErrorHandler *errh) {
    if (get_passing_threads().weight() > 1)
        return errh->error("several threads feed this chain; give each its own FlowClassifier");
    for (EventElement *element : weir::host::elements_of<EventElement>(*this, "EventElement"))
        if (element->injects() && noutputs() < 3 && element->dispatcher()->chain().front() == this)
            return errh->error(
                "'%s' sends packets; connect this classifier's outputs 1 (dropped) and 2 (sent)",
                element->declaration().c_str());
    _timer.initialize(this);
    _timer.schedule_now();
    return weir::host::guarded(errh, [&] {
        const std::vector<ChainElement *> members = chain();
        _engine = std::make_unique<weir::Engine>(chain_options(), weir::host::plan_of(members));
        for (ChainElement *member : members)
            member->attach(*_engine);
        _last_stage = members.back();
    });
}

void FlowClassifier::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED) {
        _engine->finish();
        if (!_quiet)
            click_chatter("%s: %s", name().c_str(), weir::summary_of(_engine->counters()).c_str());
    }
    // Its subscribers refer to their elements, which may be destroyed first.
    _engine.reset();
}

void FlowClassifier::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void FlowClassifier::push_batch(int, PacketBatch *batch) {
    const weir::Time now = wall_time();
    weir::host::PacketList passed;
    weir::host::PacketList dropped;
    weir::host::PacketList sent;
    auto &[packets, frames, outcomes] = _slice;

    for (Packet *next = batch->first(); next;) {
        size_t count = 0;
        for (; next && count < Slice::size; next = next->next(), ++count) {
            packets[count] = next;
            frames[count] = frame_of(*next, now);
        }
        _engine->process(frames.data(), outcomes.data(), count);
        const weir::Frame *edited = _engine->edited().data();
        for (size_t i = 0; i < count; ++i) {
            Packet *packet = outcomes[i].edited ? with_edit(packets[i], *edited++) : packets[i];
            if (!packet)
                continue;
            annotate(*packet, outcomes[i]);
            (outcomes[i].drop ? dropped : passed).append(packet);
        }
        collect_sent(sent);
    }
    wake_for_timers();
    passed.send(*_last_stage, 0);
    dropped.send(*this, 1);
    sent.send(*this, 2);
}

Packet *FlowClassifier::with_edit(Packet *packet, const weir::Frame &edited) {
    WritablePacket *own = packet->uniqueify();
    if (own)
        std::copy(edited.bytes.begin(), edited.bytes.end(), own->data());
    return own;
}

void FlowClassifier::collect_sent(weir::host::PacketList &sent) const {
    for (const auto &[frame, outcome] : _engine->sent()) {
        Packet *packet = Packet::make(frame.bytes.data, frame.bytes.size);
        if (!packet)
            continue;
        packet->set_timestamp_anno(Timestamp::make_nsec(frame.time));
        weir::anno::set_link(*packet, frame.link);
        annotate(*packet, outcome);
        sent.append(packet);
    }
}

void FlowClassifier::send_sent() {
    weir::host::PacketList sent;
    collect_sent(sent);
    sent.send(*this, 2);
}

inline void FlowClassifier::annotate(Packet &packet, const weir::Outcome &outcome) const {
    namespace anno = weir::anno;
    packet.set_anno_u8(anno::flags_offset,
                       outcome.in_flow * anno::in_flow | outcome.direction * anno::from_server |
                           outcome.first * anno::first | outcome.last * anno::last |
                           outcome.ignored * anno::ignored);
    packet.set_anno_u64(anno::flow_id_offset, static_cast<uint64_t>(outcome.flow));
    if (outcome.painted || _paint)
        SET_PAINT_ANNO(&packet, outcome.painted ? outcome.paint : uint8_t{outcome.direction});
    if (_aggregate)
        SET_AGGREGATE_ANNO(&packet, outcome.serial);
}

void FlowClassifier::run_timer(Timer *) {
    if (_clock == Clock::packet) {
        _engine->flush();
        return _timer.schedule_after_msec(1000);
    }
    constexpr weir::Time flush_period = 250 * weir::millisecond;
    const weir::Time now = wall_time();
    _engine->advance(now);
    if (now >= _flush_time || now < _flush_time - flush_period) {
        _engine->flush();
        _flush_time = now + flush_period;
    }
    _wake_time = weir::never;
    wake_for_timers();
    send_sent();
}

void FlowClassifier::wake_for_timers() {
    const weir::Time due = std::min(_engine->next_timer(), _flush_time);
    if (_clock == Clock::packet || due >= _wake_time)
        return;
    _wake_time = due;
    const weir::Time span = std::max<weir::Time>(due - wall_time(), 0);
    _timer.schedule_after(Timestamp::make_nsec(span));
}

void FlowClassifier::add_handlers() {
    using weir::Counters;
    add_engine_counter("packets", offsetof(Counters, packets));
    add_engine_counter("flows", offsetof(Counters, flows));
    add_engine_counter("active", offsetof(Counters, active));
    add_engine_counter("orphans", offsetof(Counters, orphans));
    add_engine_counter("fragments", offsetof(Counters, fragments));
    add_engine_counter("dropped", offsetof(Counters, dropped));
    add_engine_counter("evicted", offsetof(Counters, evicted));
    add_engine_counter("sent", offsetof(Counters, sent));
    add_engine_counter("forests", offsetof(Counters, forests));
    for (size_t i = 1; i < weir::anomaly_count; ++i)
        add_engine_counter(weir::host::to_click(name_of(static_cast<weir::Anomaly>(i))),
                           offsetof(Counters, anomalies) + i * sizeof(uint64_t));
    add_write_handler("flush", [](const String &, Element *element, void *, ErrorHandler *) {
        auto &classifier = *static_cast<FlowClassifier *>(element);
        classifier._engine->finish();
        classifier.send_sent();
        return 0;
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowClassifier)
