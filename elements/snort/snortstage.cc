#include <click/config.h>
#include "snortstage.hh"
#include <click/packet_anno.hh>
#include <fmt/format.h>
#include "../base/headermarker.hh"
#include "../base/hotswap.hh"
#include "../base/packetlist.hh"
#include "../base/support.hh"
#include "../flow/flowclassifier.hh"
#include "snortevents.hh"
CLICK_DECLS

namespace weir::host {
namespace {

using io::snort::AlertMatcher;
using io::snort::Fate;
using io::snort::Verdict;

/// The listener is shared between graphs, so that a hot-swap that fails does not remove the running
/// graph's socket.
std::shared_ptr<UnixListener> listener_for(const io::snort::LinkOptions &options) {
    static HotswapRegistry<UnixListener> listeners;
    const SocketAccess &access = options.access;
    return listeners.get(fmt::format("{}:{}:{}", access.user, access.group, options.socket),
                         [&] { return UnixListener(options.socket, access); });
}

LateEvent without_packet(bool can_block) {
    LateEvent event{};
    event.can_block = can_block;
    return event;
}

/// Snort 3's `drop` stops one segment, and then passes its retransmission, since it has inspected
/// those bytes already. So the rest of the connection is stopped too, as Snort 2.9 does.
bool stops_connection(const LateEvent &event, const std::vector<AlertMatcher::Match> &matches) {
    return event.packet && event.packet->key.protocol == protocol::tcp &&
           !event.packet->payload.empty() &&
           std::any_of(matches.begin(), matches.end(), [](const AlertMatcher::Match &match) {
               return match.alert.drops && match.alert.is_about_content();
           });
}

} // namespace

SnortStage::SnortStage(io::snort::LinkOptions options, const std::optional<Launch> &launch)
    : _options(std::move(options)), _has_alerts(launch && launch->needs.reports_alerts),
      _held_ends(_options.wait) {
    if (launch) {
        const std::filesystem::path &folder = _folder.emplace().path();
        if (_options.socket.empty())
            _options.socket = folder / "socket";
        io::snort::Command::Needs needs = launch->needs;
        needs.socket = _options.socket;
        needs.is_live = !_options.wait;
        needs.log_folder = folder / "logs";
        needs.scratch_folder = folder / "config";
        io::snort::Supervisor::Listener &listener = *this;
        _poller.watch(_supervisor.emplace(launch->command, needs, listener).descriptor());
    }
    io::snort::Sink &sink = *this;
    _poller.watch(_link.emplace(_options, sink, listener_for(_options)).descriptor());
}

SnortStage::~SnortStage() = default;

void SnortStage::submit(const io::snort::Offer &offer) {
    if (_has_alerts && offer.in_flow && !_link->knows(offer.flow))
        _alerts.add_flow(*engine(), offer.flow);
    _link->submit(offer);
}

void SnortStage::serve() {
    _link->serve();
    if (!_supervisor)
        return;
    const io::snort::LinkCounters &counters = _link->counters();
    _supervisor->serve(_link->attached(), counters.passed + counters.blocked,
                       _options.wait && counters.in_flight() != 0);
}

bool SnortStage::poll() {
    const bool is_busy = _link->poll();
    deliver();
    return is_busy;
}

void SnortStage::drain() {
    const Time patience = std::max(_options.timeout, _options.wait ? 5 * second : 0);
    uint64_t in_flight = 0;
    for (Time deadline = never; !_link->is_empty() && !_link->attached().empty();) {
        const Time now = io::snort::steady_now();
        if (std::exchange(in_flight, _link->counters().in_flight()) != in_flight ||
            deadline == never)
            deadline = now + patience;
        if (now >= deadline)
            break;
        if (!poll()) {
            _poller.wait(millisecond);
            serve();
        }
    }
}

void SnortStage::forget_flows() {
    _link->forget_flows();
    _alerts = {};
    _held_ends = io::snort::HeldEnds(_options.wait);
    _blocked_flows.clear();
    _finished_flows.clear();
}

void SnortStage::close(bool may_return) {
    _link->close(may_return && !_supervisor);
    _is_closed = true;
    if (_supervisor)
        _supervisor->stop();
    deliver();
    _held_ends.take_due(never, _finished_flows);
    if (_folder && _folder->holds_logs())
        print("Snort's own logs are in " + (_folder->path() / "logs").string());
}

/// Events come first, since a subscriber's verdict may still stop the packet.
void SnortStage::deliver() {
    if (_results.empty() && !_alerts.has_alerts() && _held_ends.empty())
        return;
    // Snort has written each alert before the verdict on its packet.
    if (_has_alerts && !_results.empty())
        _supervisor->read_alerts();
    // What is pushed may come back in, so the list must be left ready for that.
    std::vector<Result> results = std::exchange(_results, {});
    if (_graph.classifier)
        _graph.classifier->call([&](Engine &engine) { raise_events(engine, results); });
    push(results);
    if (results.clear(); _results.empty())
        _results = std::move(results); // for its memory
}

void SnortStage::raise_events(Engine &engine, std::vector<Result> &results) {
    const bool has_events = _has_alerts || !_graph.filters.empty();
    for (Result &result : results) {
        if (!result.packet)
            end_flow(engine, result.ending);
        else if (result.port != injected &&
                 (has_events || result.port == blocked || !_blocked_flows.empty()))
            judge(engine, result);
    }
    const io::snort::LinkCounters &counters = _link->counters();
    if (_alerts.has_alerts())
        for (const auto &match : _alerts.take_overdue(engine, counters.sent - counters.in_flight()))
            raise(engine, match, without_packet(!_is_closed));
    if (!_held_ends.empty())
        _held_ends.take_due(_options.wait ? 0 : Timestamp::now().nsecval(), _finished_flows);
}

/// Raises the alerts and the verdict of one packet.
void SnortStage::judge(Engine &engine, Result &result) {
    const uint8_t flags = result.packet->anno_u8(_graph.flags_offset);
    LateEvent event{};
    if (flags & anno::in_flow)
        event.flow = anno::flow(*result.packet);
    if (result.port == passed && event.flow && _blocked_flows.count(*event.flow) != 0)
        result.port = blocked;
    event.dropped = result.port == blocked;
    if (event.dropped && event.flow)
        engine.mark_blocked_downstream(*event.flow);
    if (!_alerts.has_alerts() &&
        (_graph.filters.empty() || (result.verdict == Verdict::pass && !event.dropped)))
        return;

    weir::Packet packet{};
    packet.frame = _graph.frames.frame_of(*result.packet, 0);
    const Decoded decoded = _decoder.decode(packet);
    const auto matches =
        _alerts.take_for_packet(engine, event.flow, packet.frame, decoded == Decoded::fragment);
    if (matches.empty() && result.verdict == Verdict::pass && !event.dropped)
        return;
    if (decoded == Decoded::flow)
        event.packet = &packet;
    event.time = packet.frame.time;
    event.direction = flags & anno::from_server ? to_client : to_server;

    const Flow *flow = event.flow ? engine.find(*event.flow) : nullptr;
    const bool was_blocked = flow && flow->blocked;
    for (const AlertMatcher::Match &match : matches)
        event.dropped |= raise(engine, match, event);
    for (SnortEvents *filter : _graph.filters)
        event.dropped |= filter->raise_verdict(engine, event, result.verdict);
    if (flow && ((flow->blocked && !was_blocked) || stops_connection(event, matches)))
        _blocked_flows.insert(anno::flow(*result.packet));
    if (event.dropped && result.port == passed) {
        result.port = blocked;
        if (event.flow)
            engine.mark_blocked_downstream(*event.flow);
    }
}

/// Returns whether a subscriber has dropped the packet. `event` describes that, if it is known.
bool SnortStage::raise(Engine &engine, const AlertMatcher::Match &match, LateEvent event) {
    const io::snort::Alert &alert = match.alert;
    const Flow *flow = match.flow ? engine.find(*match.flow) : nullptr;
    weir::Packet named{}; // for an alert outside any flow, which has only its addresses
    named.key = alert.ends;
    named.frame.time = alert.time;
    if (!flow)
        event.packet = alert.ends.ip_version != 0 ? &named : nullptr;
    // In a tunnel that Snort has not opened, only the packet tells the direction.
    if (flow && alert.ends.address[0] == flow->source(match.direction))
        event.direction = match.direction;
    event.flow = match.flow;
    event.time = alert.time;
    event.signature = &alert.signature;
    event.dropped |= alert.drops;
    bool drop = false;
    for (SnortEvents *filter : _graph.filters)
        drop |= filter->raise_alert(engine, event);
    return drop && !alert.drops;
}

void SnortStage::end_flow(Engine &engine, const Ending &ending) {
    _blocked_flows.erase(ending.flow);
    if (_alerts.has_alerts())
        for (const AlertMatcher::Match &match : _alerts.take_for_flow(engine, ending.flow))
            raise(engine, match, without_packet(false));
    const Flow *flow = engine.find(ending.flow);
    if (!_has_alerts || !flow || !_held_ends.hold(*flow, ending))
        _finished_flows.push_back(ending);
}

void SnortStage::push(const std::vector<Result> &results) const {
    constexpr unsigned largest_batch = 256;
    std::array<PacketList, 3> lists;
    unsigned collected = 0;
    const auto flush = [&] {
        for (size_t port = 0; port < lists.size(); ++port)
            lists[port].send(*_graph.outlet, static_cast<int>(port), _graph.sends_singly);
        collected = 0;
    };
    for (const Result &result : results) {
        if (!result.packet)
            continue;
        if (!_graph.outlet || result.port == nowhere) {
            result.packet->kill();
            continue;
        }
        lists[result.port].append(result.packet);
        // An injected packet may replace a blocked one, and so must keep its place in the order.
        if (++collected == largest_batch || result.port == injected)
            flush();
    }
    if (collected != 0)
        flush();
}

void SnortStage::finish(void *packet, Fate fate, Verdict verdict) {
    const Port port = fate == Fate::dropped ? nowhere : fate == Fate::blocked ? blocked : passed;
    _results.push_back({static_cast<::Packet *>(packet), port, verdict, {}});
}

void SnortStage::finish_flow(const Ending &ending) {
    _results.push_back({nullptr, nowhere, Verdict::pass, ending});
}

const Engine *SnortStage::engine() const {
    return &_graph.classifier->engine();
}

void *SnortStage::replace(void *handle, uint32_t offset, Bytes bytes) {
    WritablePacket *packet = static_cast<::Packet *>(handle)->uniqueify();
    if (packet) {
        std::memmove(packet->data() + offset, bytes.data, bytes.size);
        packet->take(packet->length() - offset - bytes.size);
    }
    return packet;
}

void SnortStage::inject(void *handle, Bytes bytes, bool reverse) {
    WritablePacket *packet = _graph.outlet ? ::Packet::make(bytes.data, bytes.size) : nullptr;
    if (!packet)
        return;
    const auto *cause = static_cast<const ::Packet *>(handle);
    for (int offset = 0; offset < ::Packet::anno_size; offset += sizeof(uint64_t))
        packet->set_anno_u64(offset, cause->anno_u64(offset));
    const Frame frame{{packet->data(), bytes.size},
                      cause->timestamp_anno().nsecval(),
                      static_cast<uint32_t>(bytes.size)};
    SourceElement::describe(*packet, frame);
    static const HeaderMarker headers;
    headers.mark(*packet, frame);
    SET_PAINT_ANNO(packet, PAINT_ANNO(cause) ^ reverse);
    const uint8_t flags = cause->anno_u8(_graph.flags_offset) & ~(anno::first | anno::last);
    packet->set_anno_u8(_graph.flags_offset, flags ^ (reverse ? anno::from_server : 0));
    _results.push_back({packet, injected, Verdict::pass, {}});
}

void SnortStage::report(const std::string &message) {
    if (!_graph.quiet)
        print(message);
}

void SnortStage::alert(io::snort::Alert alert) {
    _alerts.add(*engine(), std::move(alert), _link->counters().sent);
}

void SnortStage::print(const std::string &line) {
    click_chatter("%s: %s", _graph.owner->name().c_str(), line.c_str());
}

void SnortStage::fail(const std::string &reason) {
    fail_run(*_graph.owner, reason);
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSnortStage)
