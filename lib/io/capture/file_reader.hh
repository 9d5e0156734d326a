// Reads the packets of one capture file or pipe.
#pragma once

#include "io/capture/format.hh"
#include "io/capture/input.hh"

namespace weir::io::capture {

/// Records that held no packet.
struct Skipped {
    uint64_t blank = 0;
    uint64_t unknown = 0;

    uint64_t total() const { return blank + unknown; }
};

/// Call `next` until it fails, then `refill`, and repeat until that returns `ended`.
class FileReader {
  public:
    explicit FileReader(const std::string &path, size_t chunk_size = Buffer::default_chunk_size);

    /// Waits for the file header and reads it. False, with a fault, if this is no capture.
    bool read_header();

    /// The next packet that is already in memory. Its bytes may be changed, and last until
    /// `refill` unless they are lent.
    bool next(Frame &frame) {
        const Record record = parse(frame);
        if (record.kind != Record::packet)
            return next_after(record, frame);
        advance(record.size);
        return true;
    }
    /// Keeps the last packet's bytes until the chunk is released.
    Chunk *lend() { return _buffer.lend(); }
    ReadResult refill();
    /// `reserve` and `append` do the work of `refill` in steps, for several threads. See `Input`.
    Bytes reserve() { return _format && _fault.empty() ? _input.reserve() : Bytes{}; }
    /// Only after the header has been read.
    RecordLayout record_layout() const { return _format->record_layout(); }
    void append(Bytes part);
    /// Keeps the bytes of every packet since the last `refill` or `append`.
    std::shared_ptr<const void> share();

    /// One line that names the file and says why it ended early; empty if it did not.
    const std::string &fault() const { return _fault; }
    /// Whether the fault is that the file has no bytes, even after decompression.
    bool is_empty() const { return _is_empty; }
    const Skipped &skipped() const { return _skipped; }
    const Input &input() const { return _input; }

  private:
    Record parse(Frame &frame) {
        return _parsing ? _format->parse(_buffer.unread(), frame) : Record{Record::partial, 0};
    }
    void advance(size_t size) {
        _buffer.consume(size);
        _offset += size;
    }
    bool next_after(Record record, Frame &frame);
    bool pass(Record record);
    void discard();
    ReadResult identify();
    ReadResult end();
    ReadResult fail(const std::string &reason);
    std::string here() const;

    std::string _name;
    Input _input;
    Buffer _buffer;
    std::unique_ptr<Format> _format;
    bool _parsing = false;       ///< the unread bytes start with a record, and nothing has failed
    uint64_t _offset = 0;        ///< of the current record, after unpacking
    size_t _wanted = magic_size; ///< bytes that the current record needs in memory
    size_t _discarded = 0;       ///< bytes of the current record that were passed over
    size_t _to_discard = 0;      ///< and those still to come
    bool _is_empty = false;
    Skipped _skipped;
    std::string _fault;
};

} // namespace weir::io::capture
