// Puts the segments of a stream in order. It knows no flow, subscriber or time.
#pragma once

#include "engine/tcp/backlog.hh"
#include "engine/tcp/stream.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// Takes what the reassembler finds. Of the reassembler, it may call only `peek` and `tune`.
class StreamSink {
  public:
    virtual void on_chunk(const Chunk &chunk) = 0;
    virtual void on_anomaly(Anomaly anomaly, const Chunk &where) = 0;

  protected:
    ~StreamSink() = default;
};

/// A stream, and where its bytes go.
struct Outflow : Stream {
    StreamSink &sink;
};

/// A segment's payload in stream offsets. It starts at or after `TcpEnd::offset`.
struct StreamPiece {
    uint64_t offset;
    Bytes bytes;
    uint64_t length; ///< on the wire; above `bytes.size` after a short snap length
};

class Reassembler {
  public:
    Reassembler(const TcpOptions &options, uint32_t flow_capacity);

    /// `reassemble` and `depth` must be as before.
    void set_options(const TcpOptions &options);
    const StreamOptions &options_of(Stream stream) const {
        return stream.end.tuned ? _tuned[stream.name] : _defaults;
    }
    void tune(Stream stream, const StreamOptions &options);
    /// The first waiting bytes at or after `offset`.
    Chunk peek(Stream stream, uint64_t offset) const;

    void accept(const Outflow &stream, const StreamPiece &piece);
    /// Gives up on every missing byte before `offset`, and delivers what that frees.
    void skip_to(const Outflow &stream, uint64_t offset);
    /// Gives up on the first hole of a stream that has a backlog.
    void skip_hole(const Outflow &stream) {
        skip_to(stream, backlog(stream.end).ranges.front().begin);
    }
    /// Frees a stream's backlog, and delivers none of it.
    void discard(TcpEnd &end);
    /// Forgets the stream's furthest segment if its number looks corrupt: it lies alone, far beyond
    /// all others, and its receiver has acknowledged nothing near it. Returns whether it did.
    bool retract_jump(TcpEnd &end);

    /// Whether the next `size` in-order bytes can bypass the reassembler. The caller then calls
    /// `advance`, and delivers them itself if `delivers` is true.
    bool passes_through(const TcpEnd &end, size_t size) const {
        return (end.held | end.gap) == 0 &&
               (end.past_depth || (!end.tuned && end.offset + size <= _depth));
    }
    bool delivers(const TcpEnd &end) const { return _defaults.reassemble && !end.past_depth; }
    static void advance(TcpEnd &end, uint64_t size) {
        end.offset += size;
        end.next = end.next + size;
    }

    /// Whether holding `piece` would exceed a limit.
    bool would_overflow(Stream stream, const StreamPiece &piece) const;
    /// Whether `piece` differs from waiting bytes that it overlaps.
    bool conflicts(Stream stream, const StreamPiece &piece);
    bool overflows(Stream stream) const;
    bool out_of_memory() const { return _backlogs.memory() > _memory_limit; }
    uint64_t memory_limit() const { return _memory_limit; }
    /// Sets the memory limit of all backlogs, but never above `TcpOptions::memory`.
    void limit_memory(uint64_t bytes) { _memory_limit = std::min(bytes, _options.memory); }

    Backlog &backlog(const TcpEnd &end) { return _backlogs.of(end); }
    const Backlogs &backlogs() const { return _backlogs; }

  private:
    void hold(const Outflow &stream, uint64_t offset, Bytes bytes);
    void deliver(const Outflow &stream, Bytes bytes);
    void pass_unread(const Outflow &stream, uint64_t size);
    void lose(const Outflow &stream, uint64_t size);
    void drain(const Outflow &stream);
    /// The part of `range` whose bytes are wanted.
    Range readable(Stream stream, Range range) const;
    uint64_t read_limit(Stream stream) const;

    TcpOptions _options;
    uint64_t _memory_limit = _options.memory;
    StreamOptions _defaults;
    uint64_t _depth;               ///< of a stream that is not tuned
    PerFlow<StreamOptions> _tuned; ///< by stream
    Backlogs _backlogs;
};

} // namespace weir::engine
