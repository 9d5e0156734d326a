// Puts the segments of a stream in order. It knows no flow, subscriber or time.
#pragma once

#include "tcp/backlog.hh"
#include "weir/event.hh"
#include "weir/options.hh"

namespace weir {

/// Takes what the reassembler finds. It must not call back into the reassembler.
class StreamSink {
  public:
    virtual void on_chunk(const Chunk &chunk) = 0;
    virtual void on_anomaly(Anomaly anomaly, const Chunk &where) = 0;

  protected:
    ~StreamSink() = default;
};

/// One direction of a connection, and where its bytes go.
struct Stream {
    TcpEnd &end;
    StreamSink &sink;
    uint64_t name; ///< comes back as `Backlog::owner`
};

/// A segment's payload in stream offsets. It starts at or after `TcpEnd::offset`.
struct StreamPiece {
    uint64_t offset;
    Bytes bytes;
    uint64_t length; ///< on the wire; above `bytes.size` after a short snap length
};

class Reassembler {
  public:
    explicit Reassembler(const TcpOptions &options);

    void accept(const Stream &stream, const StreamPiece &piece);
    /// Gives up on every missing byte before `offset`, and delivers what that frees.
    void skip_to(const Stream &stream, uint64_t offset);
    /// Gives up on the first hole of a stream that has a backlog.
    void skip_hole(const Stream &stream) {
        skip_to(stream, backlog(stream.end).ranges.front().begin);
    }
    /// Frees a stream's backlog, and delivers none of it.
    void discard(TcpEnd &end);

    /// Whether these next bytes can be handed on as they are, with no more than `advance`.
    bool passes_through(const TcpEnd &end, size_t size) const {
        return (end.held | end.gap) == 0 && end.offset + size <= _depth;
    }
    static void advance(TcpEnd &end, uint64_t size) {
        end.offset += size;
        end.next = end.next + size;
    }

    /// Whether holding `piece` would exceed a limit.
    bool would_overflow(const TcpEnd &end, const StreamPiece &piece) const;
    /// Whether `piece` differs from waiting bytes that it overlaps.
    bool conflicts(const TcpEnd &end, const StreamPiece &piece);
    bool overflows(const TcpEnd &end) const;
    bool out_of_memory() const { return _backlogs.memory() > _options.memory; }

    Backlog &backlog(const TcpEnd &end) { return _backlogs.of(end); }
    const Backlogs &backlogs() const { return _backlogs; }

  private:
    void hold(const Stream &stream, uint64_t offset, Bytes bytes);
    void deliver(const Stream &stream, Bytes bytes);
    void pass_unread(const Stream &stream, uint64_t size);
    void lose(const Stream &stream, uint64_t size);
    void drain(const Stream &stream);
    /// The part of `range` whose bytes are wanted.
    Range readable(Range range) const;

    TcpOptions _options;
    uint64_t _depth;
    Backlogs _backlogs;
};

} // namespace weir
