#include "engine/layers/assemblies.hh"

#include <utility>

namespace weir::engine::layers {
namespace {

/// Its list node, its name and their places in the indexes.
constexpr uint64_t assembly_overhead = sizeof(Assembly) + 256;

struct MessageBufferSink final : StreamSink {
    explicit MessageBufferSink(MessageBuffer &target) : buffer(target) {}
    void on_chunk(const Chunk &chunk) override { buffer.append(Span::of(chunk.bytes)); }
    void on_anomaly(Anomaly, const Chunk &where) override { buffer.length += where.gap; }
    MessageBuffer &buffer;
};

} // namespace

Assemblies::Assemblies(const Options &options, size_t data_size)
    : _data_size(data_size), _timeout(options.decode.fragment_timeout),
      _memory_limit(options.decode.fragment_memory), _names(options.flows.hash_seed),
      _reassembler(TcpOptions{}, 1) {}

Assembly *Assemblies::find(const Key &key, Time now) {
    const Names::Target *target = _oldest_first.empty() ? nullptr : _names.find(key);
    if (!target)
        return nullptr;
    touch(_by_number[target->owner], now);
    return &*_by_number[target->owner];
}

Assembly &Assemblies::create(const Key &key, Time now) {
    if (_free_numbers.empty()) {
        _free_numbers.push_back(_by_number.size());
        _by_number.emplace_back();
    }
    const Position assembly = _oldest_first.emplace(_oldest_first.end());
    assembly->number = _free_numbers.back();
    _free_numbers.pop_back();
    _by_number[assembly->number] = assembly;
    assembly->data.resize(_data_size);
    _names.add(key, {assembly->number, to_server}, assembly->name);
    touch(assembly, now);
    recharge(*assembly);
    return *assembly;
}

void Assemblies::destroy(Assembly &assembly) {
    _reassembler.discard(assembly.end);
    _names.remove_all(assembly.name);
    _memory -= assembly.charged;
    _free_numbers.push_back(assembly.number);
    _oldest_first.erase(_by_number[assembly.number]);
}

Assemblies::Stored Assemblies::store(Assembly &assembly, const Block &block) {
    TcpEnd &end = assembly.end;
    const bool is_numbered = block.numbering != Numbering::none;
    if (block.starts && !is_numbered)
        assembly.buffer = {};
    const uint64_t begin = is_numbered ? block.meta : end.offset;
    const uint64_t start = end.offset - assembly.buffer.length;
    if (begin > start + max_message || begin + block.data.length > start + max_message)
        return {0, Anomaly::message_limit};

    const Range range{begin, begin + block.data.length};
    Stored stored{0, Anomaly::none};
    if (range.size() != 0 &&
        (begin < end.offset || (end.held != 0 && _reassembler.backlog(end).ranges.meets(range))))
        stored.flags |= inserted::repeated;
    if (const uint64_t from = std::max(begin, end.offset); from < range.end) {
        const Span fresh = block.data.after(from - begin);
        const StreamPiece piece{from, fresh.bytes, fresh.length};
        MessageBufferSink sink(assembly.buffer);
        if (_reassembler.conflicts({end, 0}, piece))
            stored.anomaly = Anomaly::fragment_conflict;
        _reassembler.accept({{end, 0}, sink}, piece);
    }
    assembly.highest = std::max(assembly.highest, range.end);
    if (end.offset >= assembly.highest)
        stored.flags |= inserted::no_hole;
    recharge(assembly);
    return stored;
}

MessageBuffer Assemblies::assemble(Assembly &assembly) {
    MessageBuffer whole = std::exchange(assembly.buffer, {});
    recharge(assembly);
    return whole;
}

Decoder::Losses Assemblies::trim(Time now) {
    Decoder::Losses losses;
    while (!_oldest_first.empty()) {
        Assembly &oldest = _oldest_first.front();
        const bool is_overdue = oldest.deadline <= now;
        if (!is_overdue && !is_over_limit())
            break;
        // An assembly that times out with no stored bytes has lost nothing, so it is not reported.
        if (!is_overdue || oldest.buffer.length != 0 || oldest.end.held != 0)
            losses.push_back({oldest.key, oldest.sender,
                              is_overdue ? Anomaly::fragment_timeout : Anomaly::fragment_evicted});
        destroy(oldest);
    }
    return losses;
}

void Assemblies::touch(Position assembly, Time now) {
    assembly->deadline = now + std::min(_timeout, never - now);
    _oldest_first.splice(_oldest_first.end(), _oldest_first, assembly);
}

void Assemblies::recharge(Assembly &assembly) {
    _memory -= assembly.charged;
    assembly.charged = assembly_overhead + _data_size + assembly.buffer.memory();
    _memory += assembly.charged;
}

} // namespace weir::engine::layers
