#include "proto/dns/parser.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

constexpr size_t length_size = 2;
constexpr size_t opening_size = length_size + DnsMessage::header_size;

/// The size of a message over TCP, including its two-byte length. `start` must hold that length.
size_t full_size(const CowBuffer &start) {
    return length_size + ascii::bytes_of(start.text()).be16(0);
}

/// Takes input until `message` has `size` bytes, and returns whether it has.
bool fill(CowBuffer &message, size_t size, std::string_view &input) {
    if (message.size() < size)
        message.append(ascii::take(input, size - message.size()));
    return message.size() >= size;
}

/// Whether these bytes look like a length and a DNS header. It is used where a message is not known
/// to start, and is stricter during a resync.
bool is_likely_opening(Bytes opening, bool resync) {
    const Bytes header = opening.after(length_size);
    return DnsMessage::may_begin(header, opening.be16(0)) &&
           (!resync || ((header[2] >> 3 & 0xF) <= DnsMessage::last_opcode && header.be16(4) == 1 &&
                        header[6] == 0 && header[8] == 0 && header[10] == 0));
}

} // namespace

void DnsParser::datagram(DnsFlow &flow, Bytes payload, DnsHandler &handler, bool whole) {
    if (flow.other_protocol() || payload.empty())
        return;
    if (flow._recognised)
        deliver(flow, payload, false, handler, whole);
    else if (!DnsMessage::may_begin(payload, payload.size) ||
             !deliver(flow, payload, true, handler))
        ++flow._misses;
}

void DnsParser::feed(DnsFlow &flow, Direction direction, const Chunk &chunk, DnsHandler &handler) {
    DnsFlow::Side &side = flow._sides[direction];
    if (flow.other_protocol())
        return;
    if (side.message && !_partial.find(side.message)) {
        handler.on_anomaly(Anomaly::message_limit);
        side = {{}, 0, true};
    }
    if (chunk.gap != 0) {
        skip(side, chunk.gap);
        // Until the flow is known to be DNS, only the first byte after a gap is worth a try.
        if (!flow._recognised && side.lost && ++flow._misses < DnsFlow::most_misses)
            side.lost = false;
    }

    std::string_view input = chunk.bytes.text();
    side.unwanted -= ascii::take(input, side.unwanted).size();
    while (!input.empty() && (flow._recognised || !side.lost))
        gather(flow, side, input, handler);
    if (CowBuffer *message = _partial.find(side.message)) {
        message->keep();
        _partial.touch(side.message);
    }
}

void DnsParser::release(DnsFlow &flow) {
    for (DnsFlow::Side &side : flow._sides)
        _partial.release(side.message);
    flow = {};
}

void DnsParser::skip(DnsFlow::Side &side, uint64_t gap) {
    const CowBuffer *message = _partial.find(side.message);
    if (message && !side.lost && message->size() >= length_size)
        side.unwanted = full_size(*message) - message->size();
    _partial.release(side.message);
    side.lost |= gap > side.unwanted;
    side.unwanted -= std::min<uint64_t>(gap, side.unwanted);
}

void DnsParser::gather(DnsFlow &flow, DnsFlow::Side &side, std::string_view &input,
                       DnsHandler &handler) {
    if (!side.message)
        _partial.acquire(side.message).clear();
    CowBuffer &message = *_partial.find(side.message);

    const bool unconfirmed = side.lost || !flow._recognised;
    if (!fill(message, unconfirmed ? opening_size : length_size, input))
        return;
    if (unconfirmed && !is_likely_opening(ascii::bytes_of(message.text()), side.lost)) {
        side.lost = true;
        if (flow._recognised)
            return message.drop_front(1);
    } else {
        if (!fill(message, full_size(message), input))
            return;
        const Bytes wire = ascii::bytes_of(message.text()).after(length_size);
        const bool delivered = deliver(flow, wire, unconfirmed, handler);
        _counters.resumed += side.lost && delivered;
        side.lost = unconfirmed && !delivered;
    }
    _partial.release(side.message);
}

bool DnsParser::deliver(DnsFlow &flow, Bytes wire, bool unconfirmed, DnsHandler &handler,
                        bool whole) {
    const DnsMessage::Fault fault = _message.parse(wire);
    // A usual DNS port makes the first message of a flow more plausible, but not a message that a
    // resync has found.
    const bool is_expected = flow._on_usual_port && !flow._recognised;
    if (unconfirmed && (fault != DnsMessage::Fault::none || !_message.is_plausible(is_expected)))
        return false;
    if (fault == DnsMessage::Fault::too_many_pointers) {
        ++_counters.pointer_limited;
        handler.on_anomaly(Anomaly::message_limit);
    } else if (fault == DnsMessage::Fault::malformed && whole) {
        ++_counters.malformed;
        handler.on_anomaly(Anomaly::bad_message);
    }
    if (wire.size < DnsMessage::header_size)
        return false;
    ++_counters.messages;
    flow._recognised = true;
    handler.on_message(_message);
    return true;
}

} // namespace weir::proto
