// The packets' side of the link: which Snort gets each, and what it is told.
#include "io/snort/link.hh"

#include "io/snort/lane.hh"
#include "io/snort/outer_headers.hh"

namespace weir::io::snort {
namespace {

/// How long the graph polls for verdicts before it sleeps: a few times the cost of a wake-up.
constexpr Time graph_spin_time = 30 * microsecond;

uint32_t address_hash(const FlowNote &note) {
    return hash_of_pair({note.address[0].data(), sizeof(Address)},
                        {note.address[1].data(), sizeof(Address)});
}

} // namespace

FlowNote note_on(const Flow &flow) {
    return {{flow.source(to_server), flow.source(to_client)},
            flow.packets,
            flow.bytes,
            flow.first_time,
            flow.last_time,
            {flow.source_port(to_server), flow.source_port(to_client)},
            flow.key.vlan[0],
            flow.key.protocol,
            flow.key.ip_version,
            0};
}

Link::Link(const LinkOptions &options, Sink &sink, std::shared_ptr<UnixListener> listener)
    : _context(new LinkContext{options, sink, PerFlow<FlowState>(options.flow_slots), {}, {}}),
      _listener(listener ? std::move(listener)
                         : std::make_shared<UnixListener>(options.socket, options.access)),
      _ticks(start_ticks(options.wait ? 0 : options.timeout / Lane::ticks_per_timeout)) {
    const unsigned slots = options.share == Share::copy ? options.snorts : 1;
    for (unsigned first = 0; first < options.snorts; first += slots)
        _lanes.push_back(std::make_unique<Lane>(*_context, slots, first));
    _events.watch(_listener->descriptor());
    _events.watch(_ticks.get());
}

Link::~Link() = default;

void Link::submit(const Offer &offer) {
    const LinkOptions &options = _context->options;
    ++_context->counters.sent;
    const Framing framing = Framing::of(offer.frame.link, offer.frame.bytes);
    std::optional<OuterHeaders> outer_headers;
    if (framing.is_known() &&
        (offer.first || options.offload || options.metadata != Metadata::off || _lanes.size() > 1))
        outer_headers.emplace(framing, offer.frame.bytes);

    // A flow stays in the lane of its first packet, even if the return direction uses a tunnel with
    // other addresses.
    FlowState *flow = flow_of(offer);
    const bool is_new = flow && flow->bytes == 0;
    uint8_t lane = flow ? flow->lane : 0;
    if (outer_headers && (is_new || !flow))
        lane = lane_for(outer_headers->address_hash());
    const bool too_deep = flow && options.depth != 0 && flow->bytes >= options.depth;

    Record *record = _lanes[lane]->admit(offer);
    if (!record)
        return;
    if (flow) {
        flow->lane = lane;
        flow->bytes += offer.frame.wire_length;
    }
    if (offer.skip || too_deep) {
        ++_context->counters.skipped;
        return record->set_fate(Fate::bypassed);
    }
    if (!framing.is_known() || framing.shown_size(offer.frame.bytes.size) > max_frame)
        return _lanes[lane]->fail(*record);

    record->framing = framing;
    if (flow) {
        if (outer_headers) {
            record->routine = outer_headers->is_routine();
            record->is_tcp = outer_headers->is_tcp();
            record->opens = outer_headers->opens_connection();
        }
        record->number = flow->number;
        record->flags = (offer.direction == to_client ? flag::from_server : 0) |
                        (offer.first ? flag::new_flow : 0) | (offer.last ? flag::closes : 0);
        if (offer.first && outer_headers->is_regular() && (record->opens || !record->is_tcp))
            record->flags |= flag::opens;
    }
    if (outer_headers && options.metadata != Metadata::off) {
        const bool checked = outer_headers->passes_all_checks();
        if (is_new)
            flow->keyed = checked && options.metadata == Metadata::thesis;
        mark_checked(*record, flow, checked);
    }
}

bool Link::knows(FlowId id) const {
    if (slot_of(id) >= _context->options.flow_slots)
        return false;
    const FlowState &flow = _context->flows[slot_of(id)];
    return flow.id == id && flow.number != 0;
}

/// The state of the offer's flow, or null. A new flow gets the next number, so that no number is
/// reused while Snort could still remember it.
inline FlowState *Link::flow_of(const Offer &offer) {
    if (!offer.in_flow || slot_of(offer.flow) >= _context->options.flow_slots)
        return nullptr;
    FlowState &flow = _context->flows[slot_of(offer.flow)];
    if (flow.id != offer.flow || flow.number == 0) {
        _last_number = std::max(_last_number + 1, 1U);
        flow = {offer.flow, offer.number != 0 ? offer.number : _last_number, 0, false, 0, 0, {}};
    }
    return &flow;
}

/// The thesis's Snort looks up a keyed packet's flow by its number, and any other packet's by its
/// addresses. So a flow is keyed from its first packet or not at all. A packet of a keyed flow that
/// fails the checks cannot be keyed, and is called a stray.
void Link::mark_checked(Record &record, FlowState *flow, bool checked) {
    const bool keyed = flow && flow->keyed;
    if (checked)
        record.flags |= flag::checked | (keyed ? flag::keyed : 0);
    record.stray = keyed && !checked;
    record.routine = record.routine && !record.stray;
    _context->counters.checked += checked;
    _context->counters.strays += record.stray;
}

uint8_t Link::lane_for(uint32_t hash) const {
    return uint64_t{hash} * _lanes.size() >> 32;
}

void Link::announce(const Flow &flow, bool ended) {
    const FlowNote note = note_on(flow);
    // An end is held until the next `poll`, since the engine ends a flow before the batch with its
    // last packets gets here.
    if (ended)
        _ended.push_back(note);
    else
        _lanes[lane_for(address_hash(note))]->announce(note, flag::flow_start);
}

void Link::end_flow(const Ending &ending) {
    if (!knows(ending.flow))
        return _context->sink.finish_flow(ending);
    const FlowState &flow = _context->flows[slot_of(ending.flow)];
    _lanes[flow.lane]->end_flow(ending, flow.number);
}

void Link::forget_flows() {
    _context->flows = PerFlow<FlowState>(_context->options.flow_slots);
}

bool Link::poll() {
    for (const FlowNote &note : _ended)
        _lanes[lane_for(address_hash(note))]->announce(note, flag::flow_end);
    _ended.clear();

    bool moved = false;
    bool empty = true;
    for (const auto &lane : _lanes) {
        moved |= lane->work();
        empty &= lane->is_empty();
    }
    if (moved || empty) {
        _idle_since = 0;
        return !empty;
    }

    const Time now = steady_now();
    if (_idle_since == 0)
        _idle_since = now;
    if (now - _idle_since < graph_spin_time)
        return true;
    bool asleep = true;
    for (const auto &lane : _lanes)
        asleep &= lane->sleep();
    return !asleep;
}

void Link::close(bool may_return) {
    for (const auto &lane : _lanes)
        lane->close(may_return);
}

bool Link::is_congested() const {
    return std::any_of(_lanes.begin(), _lanes.end(),
                       [](const auto &lane) { return lane->is_congested(); });
}

const LinkCounters &Link::counters() const {
    return _context->counters;
}

std::vector<Peer> Link::attached() const {
    std::vector<Peer> peers;
    for (const auto &lane : _lanes)
        lane->list_attached(peers);
    return peers;
}

bool Link::is_empty() const {
    return std::all_of(_lanes.begin(), _lanes.end(), std::mem_fn(&Lane::is_empty));
}

uint64_t Link::count_in_flight() const {
    uint64_t count = 0;
    for (const auto &lane : _lanes)
        count += lane->count_in_flight();
    return count;
}

uint32_t Link::buffers_in_use() const {
    uint32_t count = 0;
    for (const auto &lane : _lanes)
        count += lane->buffers_in_use();
    return count;
}

} // namespace weir::io::snort
