#include "proto/files/range_assembler.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

/// What an assembly takes with its digests, and what a piece takes besides its bytes.
constexpr uint64_t assembly_overhead = 2048;
constexpr uint64_t piece_overhead = 112;

using Pieces = std::map<uint64_t, std::string>;

uint64_t end_of_piece(const Pieces::value_type &piece) {
    return piece.first + piece.second.size();
}

Pieces::const_iterator first_piece_ending_after(const Pieces &pieces, uint64_t offset) {
    const auto next = pieces.upper_bound(offset);
    return next != pieces.begin() && end_of_piece(*std::prev(next)) > offset ? std::prev(next)
                                                                             : next;
}

} // namespace

std::optional<RangeTarget> RangeTarget::of(const FileInfo &info, const Flow &flow) {
    if (info.resource.empty() || !info.total_size)
        return std::nullopt;
    Digest key(Digest::sha256);
    const auto add = [&](const auto &value) {
        key.add({reinterpret_cast<const uint8_t *>(&value), sizeof value});
    };
    add(flow.source(info.direction));
    add(flow.destination(info.direction));
    add(flow.destination_port(to_server));
    add(flow.key.ip_version);
    add(flow.key.vlan);
    add(flow.key.tunnel);
    add(info.direction);
    add(*info.total_size);
    for (const std::string *text :
         {&info.resource, &info.version, &info.name, &info.content_type}) {
        add(text->size());
        key.add(ascii::bytes_of(*text));
    }
    return RangeTarget{key.finish(), *info.total_size, !info.version.empty()};
}

void DownloadTail::add(std::string_view bytes) {
    const size_t before = _bytes.size();
    if (_budget.used > _budget.limit / 2) {
        std::string().swap(_bytes);
    } else {
        if (_bytes.size() + bytes.size() > 2 * size)
            _bytes.erase(0, _bytes.size() - std::min(_bytes.size(), size));
        _bytes += bytes.substr(bytes.size() - std::min(bytes.size(), size));
    }
    _budget.used += _bytes.size() - before;
}

RangeAssembler::~RangeAssembler() {
    while (!_assemblies.empty())
        erase(_assemblies.begin());
}

void RangeAssembler::add(const RangeTarget &target, uint64_t offset, Bytes bytes, Time now) {
    Place assembly = use(target, now);
    const uint64_t hashed = assembly->start->size();
    const uint64_t first_kept =
        assembly->pieces.empty() ? hashed : std::min(hashed, assembly->pieces.begin()->first);
    // Bytes that cannot be compared any more are trusted only if the sender names their version.
    const bool is_too_old =
        !target.has_version &&
        (offset < first_kept || hashed - std::min(hashed, offset) > history_size);
    // After a conflict the file starts again at the first byte that differs, however it was cut.
    const size_t agreeing = is_too_old ? 0 : agreeing_size(*assembly, offset, bytes.text());
    if (agreeing != bytes.size) {
        ++(is_too_old ? _counters.dropped : _counters.conflicts);
        erase(assembly);
        assembly = use(target, now);
        offset += agreeing;
        bytes = bytes.after(agreeing);
    }
    const uint64_t known = std::max(assembly->start->size(), offset) - offset;
    keep(*assembly, offset + known, bytes.after(known).text());
    advance(*assembly);
    enforce_budget();
}

void RangeAssembler::add_start(const RangeTarget &target, std::unique_ptr<FileContent> start,
                               std::string_view tail, Time now) {
    const uint64_t tail_offset = start->size() - tail.size();
    compare(target, tail_offset, tail);
    Place assembly = use(target, now);
    if (start->size() > assembly->start->size()) {
        // Its earlier bytes are gone, so they cannot be compared with pieces that they overlap.
        const Pieces &pieces = assembly->pieces;
        if (!target.has_version && !pieces.empty() && pieces.begin()->first < tail_offset) {
            ++_counters.dropped;
            erase(assembly);
            assembly = use(target, now);
        }
        assembly->start = std::move(start);
        keep(*assembly, tail_offset, tail);
        advance(*assembly);
    }
    enforce_budget();
}

void RangeAssembler::compare(const RangeTarget &target, uint64_t offset, std::string_view bytes) {
    const auto found = _by_key.find(target.key);
    if (found == _by_key.end() || agreeing_size(*found->second, offset, bytes) == bytes.size())
        return;
    ++_counters.conflicts;
    erase(found->second);
}

void RangeAssembler::drop(const RangeTarget &target) {
    if (const auto found = _by_key.find(target.key); found != _by_key.end())
        erase(found->second);
}

// A thread can drop only its own files.
void RangeAssembler::enforce_budget() {
    while (_budget.used > _budget.limit && !_assemblies.empty())
        drop_oldest();
}

std::unique_ptr<FileContent> RangeAssembler::take_whole(const RangeTarget &target) {
    const auto found = _by_key.find(target.key);
    if (found == _by_key.end() || found->second->start->size() != target.size)
        return nullptr;
    std::unique_ptr<FileContent> whole = std::move(found->second->start);
    erase(found->second);
    return whole;
}

void RangeAssembler::expire(Time now) {
    while (_timeout != 0 && !_assemblies.empty() && now - _assemblies.front().last_time > _timeout)
        drop_oldest();
}

/// Finds or makes the assembly, and makes it the most recently used.
RangeAssembler::Place RangeAssembler::use(const RangeTarget &target, Time now) {
    expire(now);
    const auto [entry, is_new] = _by_key.try_emplace(target.key);
    if (is_new) {
        entry->second = _assemblies.insert(
            _assemblies.end(),
            {target.key, now, std::make_unique<FileContent>(_store), {}, assembly_overhead});
        _budget.used += assembly_overhead;
    }
    _assemblies.splice(_assemblies.end(), _assemblies, entry->second);
    entry->second->last_time = now;
    return entry->second;
}

void RangeAssembler::erase(Place assembly) {
    _budget.used -= assembly->memory;
    _by_key.erase(assembly->key);
    _assemblies.erase(assembly);
}

void RangeAssembler::drop_oldest() {
    ++_counters.dropped;
    erase(_assemblies.begin());
}

/// How many of the bytes come before the first that differs from a piece.
size_t RangeAssembler::agreeing_size(const Assembly &assembly, uint64_t offset,
                                     std::string_view bytes) {
    const uint64_t end = offset + bytes.size();
    for (auto piece = first_piece_ending_after(assembly.pieces, offset);
         piece != assembly.pieces.end() && piece->first < end; ++piece) {
        const uint64_t from = std::max(offset, piece->first);
        const uint64_t size = std::min(end, end_of_piece(*piece)) - from;
        const std::string_view ours = bytes.substr(from - offset, size);
        const char *theirs = piece->second.data() + (from - piece->first);
        const size_t same = std::mismatch(ours.begin(), ours.end(), theirs).first - ours.begin();
        if (same != size)
            return from - offset + same;
    }
    return bytes.size();
}

/// Copies the bytes that no piece has yet.
void RangeAssembler::keep(Assembly &assembly, uint64_t offset, std::string_view bytes) {
    auto next = first_piece_ending_after(assembly.pieces, offset);
    while (!bytes.empty()) {
        if (next != assembly.pieces.end() && next->first <= offset) {
            offset += ascii::take(bytes, end_of_piece(*next++) - offset).size();
            continue;
        }
        const std::string_view piece =
            ascii::take(bytes, next == assembly.pieces.end() ? bytes.size() : next->first - offset);
        assembly.pieces.emplace_hint(next, offset, piece);
        assembly.memory += piece.size() + piece_overhead;
        _budget.used += piece.size() + piece_overhead;
        offset += piece.size();
    }
}

/// Hashes the pieces that continue the file's start, and frees those that are no longer history.
void RangeAssembler::advance(Assembly &assembly) {
    FileContent &start = *assembly.start;
    Pieces &pieces = assembly.pieces;
    for (auto piece = first_piece_ending_after(pieces, start.size());
         piece != pieces.end() && piece->first <= start.size(); ++piece)
        start.add(ascii::bytes_of(piece->second).after(start.size() - piece->first));
    while (!pieces.empty() && end_of_piece(*pieces.begin()) <= start.size() &&
           start.size() - end_of_piece(*pieces.begin()) >= history_size) {
        assembly.memory -= pieces.begin()->second.size() + piece_overhead;
        _budget.used -= pieces.begin()->second.size() + piece_overhead;
        pieces.erase(pieces.begin());
    }
}

} // namespace weir::proto
