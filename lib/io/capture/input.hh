// The bytes of a file, a pipe or standard input, decompressed if need be.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/capture/buffer.hh"
#include "io/capture/mapping.hh"
#include "base/file.hh"

namespace weir::io::capture {

class Decompressor;

constexpr std::string_view standard_input = "-";

/// What came of asking for more bytes.
enum class ReadResult : uint8_t {
    more,    ///< progress was made
    waiting, ///< a pipe has nothing yet: ask again when its descriptor is readable
    ended    ///< at the end of the input, or at a fault
};

/// Never blocks on a pipe.
class Input {
  public:
    static constexpr size_t part_size = 512 << 10;
    using Windows = std::vector<std::shared_ptr<Window>>;

    /// If `path` cannot be opened, the first `read` ends with a fault.
    explicit Input(const std::string &path);
    ~Input();
    Input(const Input &) = delete;
    Input &operator=(const Input &) = delete;

    /// Appends what can be had now to `buffer`, with room for it to grow to `wanted` bytes.
    ReadResult read(Buffer &buffer, size_t wanted);

    /// In place of `read`, for several threads: sets the next part of a plain file aside, for
    /// `prefetch_headers`. It is empty for a pipe, for compressed data, and near the end. Call `read` again only
    /// when every part has been appended.
    Bytes reserve();
    /// Takes the parts in the order of `reserve`.
    void append(Buffer &buffer, Bytes part);
    /// The windows of the mapping that hold the bytes that were unread after the last `append`.
    /// Empty if `read` has been called since.
    const Windows &windows() const { return _windows; }

    /// Why the input ended early; empty if it did not.
    const std::string &fault() const { return _fault; }
    /// What to wait on after `ReadResult::waiting`. The first bytes may change it.
    int descriptor() const;
    bool is_compressed() const { return _decompressor != nullptr; }
    /// Bytes taken from the file, before they are decompressed.
    uint64_t position() const;

  private:
    ReadResult read_some(Buffer &buffer, size_t wanted);
    ReadResult read_start(Buffer &buffer);
    ReadResult fail(std::string fault);

    weir::File _file;
    std::optional<uint64_t> _size; ///< of a regular file, when it was opened
    uint64_t _position = 0;
    std::shared_ptr<Mapping> _mapping;
    Windows _windows;
    uint64_t _next_part = 0; ///< the offset of the next to reserve; 0 until the first
    std::string _fault;

    bool _detected = false; ///< the first bytes have shown whether it is a plain capture
    std::unique_ptr<Decompressor> _decompressor;
};

} // namespace weir::io::capture
