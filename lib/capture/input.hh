// The bytes of a file, a pipe or standard input, unpacked if they are gzipped.
#pragma once

#include <optional>
#include <string>

#include "capture/buffer.hh"
#include "file.hh"

struct z_stream_s;

namespace weir::capture {

constexpr std::string_view standard_input = "-";

/// What came of asking for more bytes.
enum class Supply : uint8_t {
    more,    ///< progress was made
    waiting, ///< a pipe has nothing yet: ask again when its descriptor is readable
    ended    ///< at the end of the input, or at a fault
};

/// A part of a plain file, which one thread reads while others read the parts around it.
class Extent {
  public:
    static constexpr size_t size = Buffer::default_chunk_size;
    /// After `Input::reserve`, and without a lock. A fault is left for `Input::read` to find.
    void load();

  private:
    friend class Input;
    /// For the start of a record that the part before has.
    static constexpr size_t headroom = size_t{64} << 10;

    int _descriptor = -1;
    uint64_t _offset = 0;
    Buffer _bytes{headroom + size};
};

/// Never blocks on a pipe.
class Input {
  public:
    /// If `path` cannot be opened, the first `read` ends with a fault.
    explicit Input(const std::string &path);
    ~Input();
    Input(const Input &) = delete;
    Input &operator=(const Input &) = delete;

    /// Appends what can be had now to `buffer`, with room for it to grow to `wanted` bytes.
    Supply read(Buffer &buffer, size_t wanted);

    /// Sets the next part aside; false for a pipe, for gzip, and near the end. Call `read` only
    /// when every part has been appended.
    bool reserve(Extent &extent);
    /// Takes the parts in the order of `reserve`. It leaves out those behind a short one.
    void append(Buffer &buffer, Extent &extent);

    /// Why the input ended early; empty if it did not.
    const std::string &fault() const { return _fault; }
    int descriptor() const { return _file.get(); }
    bool gzipped() const { return _zlib != nullptr; }
    /// Bytes taken from the file, before unpacking.
    uint64_t position() const { return _position; }

  private:
    Supply read_stored(Buffer &buffer, size_t wanted);
    Supply read_gzipped(Buffer &buffer, size_t wanted);
    Supply detect_gzip(Buffer &buffer);
    Supply fail(std::string fault);

    weir::File _file;
    std::optional<uint64_t> _size; ///< of a regular file, when it was opened
    uint64_t _position = 0;
    uint64_t _next_part = 0; ///< the offset of the next to reserve; 0 if `read` came last
    uint64_t _due_part = 0;  ///< and of the next to append
    std::string _fault;

    bool _detected = false;
    std::unique_ptr<z_stream_s> _zlib;
    std::unique_ptr<Buffer> _packed;
    bool _inside_member = false;
    bool _output_pending = false; ///< zlib may have more to give without new input
};

} // namespace weir::capture
