// What the capture file formats share. A format only looks at bytes; FileReader fetches them.
#pragma once

#include <memory>
#include <string>

#include "io/capture/header_prefetch.hh"
#include "weir/packet.hh"

namespace weir::io::capture {

/// The largest packet, or pcapng block that has to be read whole. The largest offloaded segments
/// are 512 KiB.
constexpr size_t max_record = size_t{16} << 20;

/// What a format found at the front of the bytes that it was shown.
struct Record {
    enum Kind : uint8_t {
        packet,
        metadata,
        blank,   ///< nothing but zeros, as a crash leaves behind
        unknown, ///< a block of a type that holds no packet
        partial, ///< ask again with at least `size` bytes
        corrupt  ///< see `Format::problem`
    };
    Kind kind;
    size_t size; ///< a record that is passed over unread may reach beyond the bytes shown
};

class Format {
  public:
    virtual ~Format() = default;

    /// Reads one record, the file's header included. `frame` is valid only after `packet`.
    virtual Record parse(Bytes bytes, Frame &frame) = 0;
    virtual RecordLayout record_layout() const = 0;
    const std::string &problem() const { return _problem; }

  protected:
    /// A field in the file's byte order.
    uint16_t u16(Bytes bytes, size_t at) const {
        return _big_endian ? bytes.be16(at) : bytes.load<uint16_t>(at);
    }
    uint32_t u32(Bytes bytes, size_t at) const {
        return _big_endian ? bytes.be32(at) : bytes.load<uint32_t>(at);
    }
    void set_big_endian(bool big_endian) { _big_endian = big_endian; }
    bool big_endian() const { return _big_endian; }

    /// `problem` is a format string for `value`.
    [[gnu::cold]] Record refuse(const char *problem, uint64_t value);
    [[gnu::cold]] Record refuse_oversized(uint64_t size);

  private:
    bool _big_endian = false;
    std::string _problem;
};

/// How many bytes `detect_format` needs.
constexpr size_t magic_size = 4;

/// The format of a file that starts with `start`, or null.
std::unique_ptr<Format> detect_format(Bytes start);

/// Says what a file that is no capture seems to be, and what to do about it.
std::string describe_unknown_format(Bytes start);

} // namespace weir::io::capture
