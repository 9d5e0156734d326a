#include "detect/prefilter/prefilter.hh"

#include "detect/rules/fast_pattern.hh"

namespace weir::detect::prefilter {
namespace {

/// Whether Snort is sure to decode the packet as Weir does.
bool is_plain(const Packet &packet) {
    const uint8_t number = packet.key.protocol;
    return (number == protocol::tcp || number == protocol::udp) && packet.frames == 1 &&
           packet.tunnels == 0 && packet.anomaly == Anomaly::none &&
           packet.payload.size == packet.payload_length;
}

/// Whether a segment directly follows the previous one, so that every reassembler builds the same
/// stream.
bool is_next(const Packet &packet, std::optional<Seq> &next) {
    const TcpHeader header{packet.transport};
    const size_t size = packet.payload.size;
    if (header.has(tcp_flag::syn)) {
        const Seq first = header.seq() + 1;
        return std::exchange(next, first).value_or(first) == first && size == 0;
    }
    if (size == 0) // only a reset may come without a SYN before it
        return next.has_value() || header.has(tcp_flag::rst);
    return std::exchange(next, header.seq() + size) == header.seq() &&
           !header.has(tcp_flag::urg | tcp_flag::rst);
}

} // namespace

Prefilter::Prefilter(std::shared_ptr<const Policy> policy, const Options &options,
                     const Limits &limits, Counters &counters)
    : _policy(std::move(policy)), _scanner(_policy->index()), _judgements(options.flows.capacity),
      _held(options.flows.capacity), _limits(limits), _counters(counters) {}

void Prefilter::handle(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    if (!event.flow)
        return send(packet.frame, control);

    auto &[treatment, generation] = _judgements[event.slot];
    if (!is_plain(packet))
        treatment = Treatment::inspect;
    else if (treatment == Treatment::undecided)
        treatment = _policy->treatment_of(*event.flow);
    else if (generation != _generation)
        treatment = judge_again(event, treatment);
    generation = _generation;

    if (treatment == Treatment::skip) {
        ++_counters.skipped;
        return;
    }
    if (treatment == Treatment::watch) {
        Held &held = _held[event.slot];
        if (is_harmless(event, held) && hold(event, held))
            return;
        treatment = Treatment::inspect;
    }
    release(event.slot, &control);
    send(packet.frame, control);
}

void Prefilter::forget(uint32_t slot) {
    release(slot, nullptr);
    _judgements[slot] = {};
}

void Prefilter::adopt(std::shared_ptr<const Policy> policy, rules::Scanner scanner) {
    _policy = std::move(policy);
    _scanner = std::move(scanner);
    ++_generation;
}

Treatment Prefilter::judge_again(const Event &event, Treatment old) {
    const Treatment fresh = _policy->treatment_of(*event.flow);
    // The earlier packets of a flow that was skipped are gone, so it cannot be watched under the
    // new policy. A flow whose treatment changes is inspected, unless its packets are still held.
    if (old != Treatment::watch || fresh == Treatment::inspect)
        return fresh == old ? old : Treatment::inspect;

    Held &held = _held[event.slot];
    held.tails = {};
    Bytes rest{held.bytes.data(), held.bytes.size()};
    for (const HeldFrame &frame : held.frames) {
        const Bytes payload = rest.after(frame.payload_offset).first(frame.payload_size);
        if (adds_content(*event.flow, frame.direction, payload, held))
            return Treatment::inspect;
        rest = rest.after(frame.size);
    }
    return Treatment::watch;
}

bool Prefilter::is_harmless(const Event &event, Held &held) {
    const Packet &packet = *event.packet;
    return (packet.key.protocol != protocol::tcp || is_next(packet, held.next[event.direction])) &&
           !adds_content(*event.flow, event.direction, packet.payload, held);
}

bool Prefilter::adds_content(const Flow &flow, Direction direction, Bytes payload, Held &held) {
    if (flow.key.protocol != protocol::tcp || payload.empty())
        return has_content(flow, direction, payload);

    constexpr size_t reach = rules::max_literal_size - 1;
    std::string &tail = held.tails[direction];
    tail += payload.text();
    const bool found =
        has_content(flow, direction, {reinterpret_cast<uint8_t *>(tail.data()), tail.size()});
    tail = std::string(tail, tail.size() - std::min(tail.size(), reach));
    return found;
}

bool Prefilter::has_content(const Flow &flow, Direction direction, Bytes bytes) {
    const rules::RuleGroup &group =
        _policy->group(flow.key.protocol, direction, flow.destination_port(to_server));
    const rules::Ends ends(flow.key, flow.client ^ direction);
    for (const rules::Scanner::Hit &hit : _scanner.scan(group.literals, bytes))
        for (const rules::LiteralSet::User &user : *hit.users)
            if (_policy->index()[user.rule].header.covers(ends))
                return true;
    return false;
}

bool Prefilter::hold(const Event &event, Held &held) {
    const Frame &frame = event.packet->frame;
    if (held.bytes.size() + frame.bytes.size > _limits.buffer)
        return false;
    held.bytes.insert(held.bytes.end(), frame.bytes.begin(), frame.bytes.end());
    const uint64_t weight =
        sizeof held + held.bytes.capacity() + held.frames.capacity() * sizeof held.frames[0];
    _used += weight - std::exchange(held.weight, weight);
    if (_used > _limits.memory)
        return false;
    const Bytes payload = event.packet->payload;
    const ptrdiff_t offset = payload.empty() ? 0 : payload.data - frame.bytes.data;
    held.frames.push_back({static_cast<uint32_t>(frame.bytes.size), static_cast<uint32_t>(offset),
                           static_cast<uint32_t>(payload.size), frame.link, event.direction});
    return true;
}

void Prefilter::send(Frame frame, Control &control) {
    frame.wire_length = frame.bytes.size; // the engine sends only whole frames
    control.send(frame);
    ++_counters.inspected;
}

/// Sends what is held of a flow or, without `control`, gives it up.
void Prefilter::release(uint32_t slot, Control *control) {
    const Held *held = _held.find(slot);
    if (!held)
        return;
    if (control) {
        Bytes rest{held->bytes.data(), held->bytes.size()};
        for (const HeldFrame &frame : held->frames) {
            send({rest.first(frame.size), 0, frame.size, frame.link}, *control);
            rest = rest.after(frame.size);
        }
    } else {
        _counters.skipped += held->frames.size();
    }
    _used -= held->weight;
    _held.erase(slot);
}

} // namespace weir::detect::prefilter
