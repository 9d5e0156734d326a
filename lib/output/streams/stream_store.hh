// Saves TCP streams as files.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "output/streams/stream_files.hh"
#include "weir/options.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output {

/// Chunks of all streams are copied one after another into one buffer, each linked to the next of
/// its stream. A stream is gathered and written when it closes, and all are when the buffer is
/// full. So nothing is allocated per stream, and a file is open only while it is written.
class StreamStore final : public Subscriber {
  public:
    static constexpr uint32_t default_buffer_size = 64 * mebibyte;
    /// What it must be told besides `data`.
    static constexpr EventSet needs() { return EventKind::close; }

    StreamStore(std::unique_ptr<StreamWriter> writer, FaultHandler on_fault, const Options &options,
                uint32_t buffer_size = default_buffer_size);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void restart(uint32_t slot) override;
    void flush() override;

  private:
    /// Precedes its bytes in the buffer.
    struct Piece {
        uint64_t offset;
        Piece *next;
        size_t size;
    };
    struct Stream {
        Piece *first; ///< null if nothing is waiting
        Piece *last;
    };
    struct Connection {
        FlowKey key;
        uint64_t serial;
        StreamId stream;
        std::array<Stream, 2> streams; ///< by the end of `key` that sends it
    };

    template <typename Step>
    void guarded(Step &&step);
    void store(uint32_t slot, uint8_t sender, Chunk chunk);
    void close(uint32_t slot, uint8_t sender, const Chunk &end, const StreamOptions &options);
    StreamName name_of(uint32_t slot, uint8_t sender) const {
        const Connection &connection = _connections[slot];
        return {connection.key, connection.serial, connection.stream, slot, sender};
    }
    void write(uint32_t slot, uint8_t sender);
    void write_all();

    std::unique_ptr<StreamWriter> _writer;
    FaultHandler _on_fault;
    bool _failed = false;
    PerFlow<Connection> _connections;
    LazyMemory _buffer;
    uint32_t _buffer_size;
    uint32_t _used = 0;
    uint32_t _waiting_streams = 0;
    std::vector<uint32_t> _waiting_slots; ///< all that have pieces, and some that no longer do
    std::vector<iovec> _run;
};

} // namespace weir::output
