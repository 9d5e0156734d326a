#include "packet/decode/defragmenter.hh"

#include <utility>
#include <xxhash.h>

#include "packet/decode/flow_key.hh"

namespace weir::packet {
namespace {

constexpr size_t remembered_pieces = 1 << 16;
/// List and tree nodes, and the allocator's headers.
constexpr uint64_t partial_overhead = 256;

/// Vectors may be half empty, and each piece may have a range in two queues.
uint64_t memory_of(const Piece &piece) {
    return piece.bytes.size() + 2 * sizeof(Piece) + 64;
}

bool checksum_proves(uint8_t version, const Rebuilt &whole) {
    Datagram datagram;
    std::optional<Fragment> fragment;
    return read_ip(version, whole.view(), whole.length, datagram, fragment) == Anomaly::none &&
           !fragment && check_transport(datagram) == Checksum::good;
}

/// Reads the protocol, and the ports if it has any, from a datagram's first piece.
void read_service(uint8_t version, const Piece &first, uint8_t &protocol, Transport &transport) {
    constexpr size_t ports_size = 4;
    const std::vector<uint8_t> start = rebuild_start(first);
    Datagram datagram;
    std::optional<Fragment> nested;
    if (read_ip(version, {start.data(), start.size()}, start.size(), datagram, nested) !=
            Anomaly::none ||
        nested)
        return;
    protocol = datagram.protocol;
    if ((protocol == protocol::tcp || protocol == protocol::udp || protocol == protocol::sctp) &&
        datagram.body().size >= ports_size)
        transport.read_ports(datagram.body());
}

} // namespace

Defragmenter::Defragmenter(const DecodeOptions &options)
    : _timeout(options.fragment_timeout), _memory_limit(options.fragment_memory),
      _forwarding(options.forwarding) {}

Defragmenter::Result Defragmenter::add(const Datagram &datagram, const Fragment &fragment,
                                       const Tags &tags, const FrameTally &tally, Time now) {
    // `now` may be a wrong timestamp, so nothing is expired here. If an earlier one was too far
    // ahead, the deadlines that it set are brought forward again.
    _now = now;
    for (std::list<Partial> *list : {&_partials, &_blocked})
        for (auto last = list->rbegin(); last != list->rend() && last->deadline > deadline();
             ++last)
            last->deadline = deadline();

    const Key key = key_of(datagram, fragment, tags);
    Piece piece(datagram, fragment, tally);
    const uint64_t place = XXH3_64bits_withSeed(&key, sizeof key, piece.offset << 1 | piece.more);
    piece.digest = XXH3_64bits_withSeed(piece.data().data, piece.data().size, place);

    if (const Anomaly refusal = refusal_of(key, piece); refusal != Anomaly::none)
        return {refusal, {}};
    const Position partial = find_or_start(key);
    partial->protocol = datagram.protocol;
    if (_forwarding) {
        const uint64_t source = XXH3_64bits(key.source.data(), key.source.size());
        partial->delivery.add(datagram, _frame, now, ++_turns[source % _turns.size()]);
    }
    store(*partial, std::move(piece));

    if (partial->trusted.whole()) {
        drop_tentative(*partial);
        return finish(partial, rebuild(partial->pieces));
    }
    if (partial->all.whole()) {
        std::optional<Rebuilt> whole = rebuild(partial->pieces);
        if (partial->only_repeats() ||
            (whole && !whole->tally.conflict && checksum_proves(key.version, *whole)))
            return finish(partial, std::move(whole));
        drop_tentative(*partial);
    }
    shrink_to(_memory_limit);
    return {};
}

Anomaly Defragmenter::refusal_of(const Key &key, const Piece &piece) {
    const auto known = _index.find(key);
    if (known == _index.end()) {
        if (!_forwarding)
            return Anomaly::none;
        // Blocked IDs cannot be evicted, so they may leave no room.
        const uint64_t needed = sizeof(Partial) + partial_overhead + memory_of(piece);
        shrink_to(_memory_limit - std::min(needed, _memory_limit));
        return _memory + needed > _memory_limit ? Anomaly::fragment_evicted : Anomaly::none;
    }
    const Position partial = known->second;
    if (partial->blocked)
        return Anomaly::fragment_blocked;
    if (!_forwarding || !partial->all.is_contradicted_by(piece))
        return Anomaly::none;
    block(partial);
    return Anomaly::fragment_conflict;
}

void Defragmenter::block(Position partial) {
    if (partial->blocked)
        return;
    const uint64_t kept = sizeof(Partial) + partial_overhead;
    _memory -= partial->memory - kept;
    const Time until = std::max(deadline(), _blocked.empty() ? 0 : _blocked.back().deadline);
    *partial = {partial->key, until, kept, {}, 0, {}, {}, {}, true};
    _blocked.splice(_blocked.end(), _partials, partial);
}

void Defragmenter::block_finished(Time now) {
    _now = now;
    for (const Key &key : _just_finished)
        block(find_or_start(key));
    shrink_to(_memory_limit);
}

void Defragmenter::shrink_to(uint64_t memory) {
    while (_memory > memory && !_partials.empty())
        give_up_oldest(Anomaly::fragment_evicted);
}

void Defragmenter::expire(Time now) {
    _now = now;
    while (!_partials.empty() && _partials.front().deadline <= now)
        give_up_oldest(Anomaly::fragment_timeout);
    while (!_blocked.empty() && _blocked.front().deadline <= now)
        erase(_blocked.begin());
}

Defragmenter::Losses Defragmenter::take_losses() {
    return std::exchange(_losses, {});
}

Defragmenter::Key Defragmenter::key_of(const Datagram &datagram, const Fragment &fragment,
                                       const Tags &tags) {
    // IPv6 takes the protocol from the first piece alone (RFC 8200).
    const uint8_t protocol = datagram.version == 4 ? datagram.protocol : 0;
    Key key{{}, {}, fragment.id, tags.tunnel, tags.vlan, datagram.version, protocol};
    std::copy_n(datagram.source, datagram.address_size(), key.source.begin());
    std::copy_n(datagram.destination, datagram.address_size(), key.destination.begin());
    return key;
}

Defragmenter::Position Defragmenter::find_or_start(const Key &key) {
    const auto [entry, is_new] = _index.try_emplace(key);
    Position &partial = entry->second;
    if (is_new) {
        partial = _partials.emplace(_partials.end());
        partial->key = key;
        partial->memory = sizeof(Partial) + partial_overhead;
        _memory += partial->memory;
    }
    // The timeout starts at the first piece that is not a repeat from an earlier datagram.
    if (partial->only_repeats() && !partial->blocked) {
        partial->deadline = deadline();
        _partials.splice(_partials.end(), _partials, partial);
    }
    return partial;
}

void Defragmenter::store(Partial &partial, Piece piece) {
    if (_finished.empty()) // most captures have no fragments, and need not pay for the table
        _finished.resize(remembered_pieces);
    if (!_forwarding && partial.only_repeats() && remembered(piece.digest) == piece.digest)
        ++partial.tentative;
    else
        partial.trusted.add(piece);
    partial.all.add(piece);
    partial.memory += memory_of(piece);
    _memory += memory_of(piece);
    partial.pieces.push_back(std::move(piece));
}

/// The dropped pieces still count as used memory until the datagram is erased, since the vector
/// keeps its capacity.
void Defragmenter::drop_tentative(Partial &partial) {
    partial.pieces.erase(partial.pieces.begin(), partial.pieces.begin() + partial.tentative);
    partial.tentative = 0;
    partial.all = partial.trusted;
}

Defragmenter::Result Defragmenter::finish(Position partial, std::optional<Rebuilt> whole) {
    for (const Piece &piece : partial->pieces)
        remembered(piece.digest) = piece.digest;
    _just_finished.push_back(partial->key);
    if (_forwarding && (!whole || !partial->delivery.is_shared(partial->all.length())))
        block(partial);
    else
        erase(partial);
    return {whole ? Anomaly::none : Anomaly::bad_fragment, std::move(whole)};
}

Defragmenter::Loss Defragmenter::loss_of(const Partial &partial, Anomaly reason) {
    const Key &key = partial.key;
    uint8_t protocol = partial.protocol;
    Transport transport{};
    // A tentative piece may be left over from an earlier datagram between other ports.
    const auto first =
        std::find_if(partial.pieces.begin() + partial.tentative, partial.pieces.end(),
                     [](const Piece &piece) { return piece.offset == 0; });
    if (first != partial.pieces.end())
        read_service(key.version, *first, protocol, transport);

    Loss loss{{}, 0, reason};
    loss.sender = write_key(loss.key, {key.source.data(), key.destination.data(),
                                       transport.source_port, transport.destination_port, protocol,
                                       key.version, key.vlan, key.tunnel});
    return loss;
}

void Defragmenter::give_up_oldest(Anomaly reason) {
    if (!_partials.front().only_repeats()) // repeats were already delivered once
        _losses.push_back(loss_of(_partials.front(), reason));
    if (_forwarding)
        block(_partials.begin());
    else
        erase(_partials.begin());
}

void Defragmenter::erase(Position partial) {
    _memory -= partial->memory;
    _index.erase(partial->key);
    (partial->blocked ? _blocked : _partials).erase(partial);
}

} // namespace weir::packet
