// Turns the reads of one open file, or its writes, into a stream of the file's bytes.
#pragma once

#include "base/sparse_bytes.hh"
#include "proto/smb/reporter.hh"

namespace weir::proto {

/// A file of the application layer that is still open.
struct SmbOpenFile {
    StreamId id;
    bool is_recorded;
};

/// Each read or write is a *piece*. Pieces that continue the file are passed on as they arrive, and
/// those that come early are held until their turn.
///
/// Bytes for a place that has been passed cannot join that stream. Subscribers get them in a *side
/// stream*, which is a file without a record. Inline, they also get early bytes in it at once.
class SmbTransfer {
  public:
    SmbTransfer(SmbTransaction transaction, Direction direction, SmbReporter &reporter);

    /// `room` is how many more bytes may be held.
    void begin_piece(uint64_t offset, size_t size, size_t room);
    void add(Bytes bytes);
    /// The next bytes of the piece were lost.
    void skip(uint64_t gap);
    void end_piece();
    /// Whole messages were lost, which may have been pieces.
    void note_lost_messages() { _may_lack_pieces = true; }

    /// Ends the file if all of its `size` has been read. Later pieces still find their place.
    void end_if_read(std::optional<uint64_t> size);
    /// It is the last call. `size` is the file's, if that is known.
    void finish(std::optional<uint64_t> size, bool is_closed);

    void list_open_files(std::vector<SmbOpenFile> &files) const;
    size_t footprint() const;

  private:
    StreamId open_file();
    void pass(uint64_t offset, Bytes bytes);
    void pass_aside(uint64_t offset, Bytes bytes);
    void release_held(bool skips_holes);
    void close_file(bool is_complete);

    SmbTransaction _transaction;
    const Direction _direction;
    SmbReporter &_reporter;
    const bool _is_wanted;
    std::optional<StreamId> _file, _side_stream;
    uint64_t _next = 0;      ///< just past the bytes that the file has had
    uint64_t _side_next = 0; ///< just past those of the side stream
    uint64_t _position = 0;  ///< of the next byte of the present piece
    uint64_t _furthest = 0;  ///< just past the furthest byte of any piece
    uint64_t _lost_end = 0;  ///< just past the furthest byte that is known to be lost
    SparseBytes _held;
    bool _is_piece_early = false;
    bool _has_holes = false;
    bool _may_lack_pieces = false;
    bool _is_overwritten = false;
};

} // namespace weir::proto
