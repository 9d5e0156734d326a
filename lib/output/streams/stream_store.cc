#include "output/streams/stream_store.hh"

#include <new>
#include <utility>

namespace weir::output {

StreamStore::StreamStore(std::unique_ptr<StreamWriter> writer, FaultHandler on_fault,
                         const Options &options, uint32_t buffer_size)
    : _writer(std::move(writer)), _on_fault(std::move(on_fault)),
      _connections(options.flows.capacity), _buffer(buffer_size),
      _buffer_size(buffer_size / alignof(Piece) * alignof(Piece)) {}

// Nothing is written after the first fault, so no file has a loss that the list does not show.
template <typename Step>
void StreamStore::guarded(Step &&step) {
    if (_failed)
        return;
    try {
        step();
    } catch (const std::exception &error) {
        _failed = true;
        _on_fault(error.what());
    }
}

void StreamStore::handle(const Event &event, Control &control) {
    guarded([&] {
        Connection &connection = _connections[event.slot];
        const uint8_t sender = event.flow->client ^ event.direction;
        if (event.kind == EventKind::close)
            return close(event.slot, sender, event.chunk, control.stream_options(event.direction));
        if (!connection.streams[sender].first) {
            connection.key = event.flow->key;
            connection.serial = event.flow->serial;
            connection.stream = event.stream;
        }
        store(event.slot, sender, event.chunk);
    });
}

void StreamStore::forget(uint32_t slot) {
    Connection &connection = _connections[slot];
    if (connection.key.ip_version == 0) // never used: a write would allocate its page
        return;
    guarded([&] {
        write(slot, 0);
        write(slot, 1);
    });
    connection = {};
}

// The files keep their names, and are written anew.
void StreamStore::restart(uint32_t slot) {
    guarded([&] {
        for (const uint8_t sender : {0, 1}) {
            write(slot, sender);
            _writer->empty(name_of(slot, sender));
        }
    });
}

void StreamStore::flush() {
    guarded([&] { write_all(); });
    // Even after a fault, the files that were written need their holes listed.
    try {
        _writer->flush();
    } catch (const std::exception &error) {
        if (!std::exchange(_failed, true))
            _on_fault(error.what());
    }
}

void StreamStore::store(uint32_t slot, uint8_t sender, Chunk chunk) {
    Stream &stream = _connections[slot].streams[sender];
    while (!chunk.bytes.empty()) {
        if (_waiting_streams == 0 || _buffer_size - _used <= sizeof(Piece))
            write_all();
        const Bytes part = chunk.bytes.first(_buffer_size - _used - sizeof(Piece));
        auto *piece = new (static_cast<char *>(_buffer.data()) + _used)
            Piece{chunk.offset, nullptr, part.size};
        std::memcpy(static_cast<void *>(piece + 1), part.data, part.size);
        _used += sizeof(Piece) + (part.size + alignof(Piece) - 1) / alignof(Piece) * alignof(Piece);

        if (stream.first) {
            stream.last->next = piece;
        } else {
            stream.first = piece;
            ++_waiting_streams;
            _waiting_slots.push_back(slot);
        }
        stream.last = piece;
        chunk.bytes = chunk.bytes.after(part.size);
        chunk.offset += part.size;
    }
}

void StreamStore::close(uint32_t slot, uint8_t sender, const Chunk &end,
                        const StreamOptions &options) {
    write(slot, sender);
    if (options.reassemble && end.gap != 0)
        _writer->end(name_of(slot, sender),
                     options.depth == 0 ? end.offset : std::min(end.offset, options.depth));
}

void StreamStore::write(uint32_t slot, uint8_t sender) {
    Stream &stream = _connections[slot].streams[sender];
    if (!stream.first)
        return;
    for (Piece *piece = std::exchange(stream.first, nullptr); piece;) {
        const uint64_t start = piece->offset;
        _run.clear();
        for (uint64_t end = start; piece && piece->offset == end; piece = piece->next) {
            _run.push_back({piece + 1, piece->size});
            end += piece->size;
        }
        _writer->write(name_of(slot, sender), start, _run.data(), _run.size());
    }
    --_waiting_streams;
}

void StreamStore::write_all() {
    for (const uint32_t slot : _waiting_slots) {
        write(slot, 0);
        write(slot, 1);
    }
    _waiting_slots.clear();
    _used = 0;
}

} // namespace weir::output
