#include "output/captures/waiting_fragments.hh"

#include "output/sink/capture_sink.hh"

namespace weir::output {
namespace {

/// The nodes of the list and of the index.
constexpr uint64_t datagram_overhead = 256;

uint32_t frames_around(const Packet &level) {
    return level.outer ? level.outer->frames : 1;
}

} // namespace

WaitingFragments::Key WaitingFragments::key_of(const Packet &packet, uint32_t id) {
    return {packet.key.address[packet.sender], packet.key.address[packet.sender ^ 1],
            packet.key.vlan, id};
}

void WaitingFragments::add(const Packet &piece) {
    packet::Datagram header{};
    std::optional<Fragment> fragment;
    if (read_ip(piece.key.ip_version, piece.ip, piece.ip_length, header, fragment) !=
            Anomaly::none ||
        !fragment)
        return;
    expire(piece.frame.time);
    // The tunnel that carries this fragment may itself have come in fragments.
    RecordBatch frames;
    if (piece.outer)
        take(*piece.outer, frames);
    frames.add(capture_record(piece.frame, _record));

    const Key key = key_of(piece, fragment->id);
    const auto [place, is_new] = _index.try_emplace(key);
    if (is_new)
        place->second = _oldest_first.insert(_oldest_first.end(), {key, piece.frame.time, {}});
    Datagram &datagram = *place->second;
    datagram.frames.add_all(frames);
    _used -= std::exchange(datagram.charged, datagram.frames.capacity() + datagram_overhead);
    _used += datagram.charged;
    while (_used > _memory)
        erase(_index.find(_oldest_first.front().key));
}

void WaitingFragments::take(const Packet &packet, RecordBatch &frames) {
    expire(packet.frame.time);
    for (const Packet *level = &packet; level; level = level->outer) {
        if (level->frames <= frames_around(*level))
            continue;
        const std::optional<uint32_t> id = id_of_rebuilt(*level);
        const Key last = key_of(*level, id.value_or(UINT32_MAX));
        for (auto place = _index.lower_bound(key_of(*level, id.value_or(0)));
             place != _index.end() && place->first <= last; place = erase(place))
            frames.add_all(place->second->frames);
    }
}

// A whole IPv6 datagram has no ID, so that is read from its last frame. If the frame is only a piece
// of a tunnel, the ID is unknown, and all fragments between the two hosts are taken.
std::optional<uint32_t> WaitingFragments::id_of_rebuilt(const Packet &level) const {
    if (level.key.ip_version == 4)
        return level.ip.be16(4);
    Packet last{};
    last.frame = level.frame;
    FragmentInfo info;
    _decoder.fragment_info(last, info);
    if (frames_around(level) != 1 || info.innermost.bytes.empty())
        return std::nullopt;
    return info.outermost.fragment.id;
}

WaitingFragments::Index::iterator WaitingFragments::erase(Index::iterator place) {
    _used -= place->second->charged;
    _oldest_first.erase(place->second);
    return _index.erase(place);
}

void WaitingFragments::expire(Time now) {
    while (!_oldest_first.empty() && _timeout != 0 && now - _oldest_first.front().start > _timeout)
        erase(_index.find(_oldest_first.front().key));
}

} // namespace weir::output
