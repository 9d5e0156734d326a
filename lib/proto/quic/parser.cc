#include "proto/quic/parser.hh"

#include <algorithm>

#include <fmt/format.h>

#include "proto/quic/frames.hh"
#include "proto/quic/google_hello.hh"
#include "proto/tls/record.hh"

namespace weir::proto {

/// Parses one packet. An object lives only for one call.
class QuicParser::Reader {
  public:
    Reader(QuicParser &parser, QuicFlow &flow, Direction direction, const QuicPacket &packet,
           QuicHandler &handler)
        : _parser(parser), _flow(flow), _packet(packet), _handler(handler), _direction(direction) {}

    void read() {
        _found.version = _packet.version;
        _found.has_long_header = _packet.has_long_header;
        _found.orientation = _direction;
        Side *side = nullptr;
        if (_packet.is_initial && !_packet.is_cut)
            side = _packet.version.is_in_clear() ? open_clear() : open_protected();
        if (side ? side->is_done : follows_hello())
            return;
        if (side && _packet.version.google_number() != 0)
            read_google_hellos(*side);
        else if (side)
            read_tls_hello(*side);
        _handler.on_packet(std::move(_found), is_client());
    }

  private:
    bool is_client() const { return _direction == _flow._client; }

    bool follows_hello() const {
        const Attempts *known = _parser._attempts.find(_flow._attempts);
        return known && !known->list.empty() && known->list.front().sides[_direction].is_done;
    }

    void report_unread(Anomaly anomaly) {
        if (std::exchange(_has_reported, true))
            return;
        ++(anomaly == Anomaly::bad_message ? _parser._counters.malformed
                                           : _parser._counters.oversized);
        _handler.on_uninspected(anomaly);
    }

    std::vector<Attempt> &attempts() {
        if (Attempts *known = _parser._attempts.find(_flow._attempts))
            return known->list;
        if (std::exchange(_flow._has_fragments, false))
            _handler.on_uninspected(Anomaly::state_evicted);
        return (_parser._attempts.acquire(_flow._attempts) = {}).list;
    }

    Side &add(Attempt attempt) {
        std::vector<Attempt> &list = attempts();
        if (list.size() == most_attempts) {
            if (list.back().has_fragments())
                report_unread(Anomaly::message_limit);
            list.pop_back();
        }
        return list.insert(list.begin(), std::move(attempt))->sides[_direction];
    }

    // Each of these two sets `_frames`, and returns the side that the packet belongs to, or null.

    Side *open_clear() {
        constexpr size_t hash_size = 12;
        if (!is_client())
            return nullptr;
        _frames = _packet.whole.after(_packet.number_at + _packet.number_size + hash_size);
        for (Attempt &attempt : attempts())
            if (attempt.keying_id == _packet.destination_id.text())
                return &attempt.sides[_direction];
        return &add({std::string(_packet.destination_id.text())});
    }

    /// A Retry is not trusted, since anyone can forge one. The client's next packet opens with the
    /// keys of its own destination, as the first packet of any connection does.
    Side *open_protected() {
        for (Attempt &attempt : attempts())
            if (decrypt(attempt, is_client()))
                return &attempt.sides[_direction];
        Attempt fresh{std::string(_packet.destination_id.text())};
        if (decrypt(fresh, true)) {
            _flow._client = _direction;
            return &add(std::move(fresh));
        }
        if (!attempts().empty() && fresh.sides[_direction].keys && !follows_hello()) {
            ++_parser._counters.malformed;
            _handler.on_anomaly(Anomaly::bad_message);
        }
        return nullptr;
    }

    bool decrypt(Attempt &attempt, bool of_client) {
        Side &side = attempt.sides[_direction];
        // The server may answer in another version, and the client then follows (RFC 9368).
        if (std::exchange(side.keyed_version, _packet.version.number) != _packet.version.number)
            side.keys = QuicKeys::derive(_packet.version.number, ascii::bytes_of(attempt.keying_id),
                                         of_client);
        if (!side.keys)
            return false;
        _parser._decrypted.resize(_packet.whole.size);
        const std::optional<QuicKeys::Opened> opened = side.keys->open(
            _packet.whole, _packet.number_at, side.last_number, _parser._decrypted.data());
        if (!opened)
            return false;
        side.last_number = std::max(side.last_number, opened->number);
        _frames = opened->frames;
        return true;
    }

    void add_fragment(Side &side, uint64_t offset, Bytes bytes) {
        if (const Anomaly fault = side.handshake.add(offset, bytes, longest_hello);
            fault != Anomaly::none)
            report_unread(fault);
    }

    void read_tls_hello(Side &side) {
        if (!read_initial_frames(
                _frames, [&](uint64_t offset, Bytes bytes) { add_fragment(side, offset, bytes); }))
            report_unread(Anomaly::bad_message);
        FieldReader message(side.handshake.prefix());
        const uint8_t type = message.number(1);
        const Bytes body = message.counted(3);
        if (message.overran())
            return;
        const std::optional<TlsHello> hello =
            TlsHello::parse(body, is_client(), TlsHello::Carrier::quic);
        if (hello &&
            type == (is_client() ? tls_handshake::client_hello : tls_handshake::server_hello))
            note(*hello);
        else
            report_unread(Anomaly::bad_message);
        side.is_done = true;
        side.handshake.clear();
    }

    void note(const TlsHello &hello) {
        ++_parser._counters.messages;
        _found.extensions = hello.extensions.text();
        if (hello.of_client) {
            _found.server_name = hello.server_name;
            _found.ja3_text = hello.ja3_text();
            _found.ja4 = hello.ja4();
        } else {
            _found.ja3s_text = hello.ja3_text();
        }
    }

    /// A client sends several hellos, each of which usually fills one frame. Such a frame is read
    /// even if it repeats or follows a lost one.
    void read_google_hellos(Side &side) {
        if (!is_client())
            return;
        const size_t number_size =
            _packet.version.is_in_clear()
                ? _packet.number_size
                : _frames.data - _parser._decrypted.data() - _packet.number_at;
        read_google_frames(_frames, number_size, [&](uint64_t offset, Bytes bytes) {
            add_fragment(side, offset, bytes);
            const size_t before = side.consumed;
            while (const auto hello =
                       GoogleHello::parse(side.handshake.prefix().after(side.consumed))) {
                side.consumed += hello->size;
                note(*hello);
            }
            if (const auto hello = GoogleHello::parse(bytes); hello && side.consumed == before)
                note(*hello);
        });
    }

    void note(const GoogleHello &hello) {
        ++_parser._counters.messages;
        if (!_found.server_name.empty() && _found.server_name != hello.server_name)
            report_unread(Anomaly::bad_message); // a packet has only one name for rules to read
        _found.server_name = hello.server_name;
        _found.user_agent = hello.user_agent;
        _found.cyu_texts.push_back(
            fmt::format("{},{}", _packet.version.google_number(), hello.tags));
    }

    QuicParser &_parser;
    QuicFlow &_flow;
    const QuicPacket &_packet;
    QuicHandler &_handler;
    Direction _direction;
    Bytes _frames;
    QuicDetail _found;
    bool _has_reported = false;
};

bool QuicParser::Attempt::has_fragments() const {
    return std::any_of(sides.begin(), sides.end(),
                       [](const Side &side) { return side.handshake.total() > side.consumed; });
}

size_t QuicParser::Attempts::footprint() const {
    size_t size = list.capacity() * sizeof(Attempt);
    for (const Attempt &attempt : list)
        size += attempt.keying_id.capacity() + attempt.sides[0].handshake.footprint() +
                attempt.sides[1].handshake.footprint();
    return size;
}

void QuicParser::datagram(QuicFlow &flow, Direction direction, Bytes payload, QuicHandler &handler,
                          bool is_whole) {
    unsigned count = 0;
    while (const std::optional<QuicPacket> packet = QuicPacket::parse(payload)) {
        if (++count > most_packets) {
            ++_counters.oversized;
            handler.on_uninspected(Anomaly::message_limit);
            break;
        }
        if (packet->is_cut && is_whole) {
            ++_counters.malformed;
            handler.on_anomaly(Anomaly::bad_message);
        }
        Reader(*this, flow, direction, *packet, handler).read();
        payload = payload.after(packet->whole.size);
    }
    if (const Attempts *known = count != 0 ? _attempts.find(flow._attempts) : nullptr) {
        flow._has_fragments = std::any_of(known->list.begin(), known->list.end(),
                                          std::mem_fn(&Attempt::has_fragments));
        _attempts.touch(flow._attempts);
    }
}

void QuicParser::release(QuicFlow &flow) {
    _attempts.destroy(flow._attempts);
    flow = {};
}

} // namespace weir::proto
