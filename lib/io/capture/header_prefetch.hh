// Brings the headers of a capture's records into the cache, and leaves their payloads where they are.
#pragma once

#include <array>

#include "weir/bytes.hh"

namespace weir::io::capture {

/// What a format's next records will probably look like. A wrong guess costs only time.
struct RecordLayout {
    std::array<char, 2> mark; ///< two bytes that each record has in its header
    uint8_t mark_at;
    uint8_t length_at; ///< the offset of a record's 32-bit length
    uint8_t uncounted; ///< bytes of a record that its length leaves out
    bool big_endian;
};

/// Prefetches the record headers in `part`, which may start and end anywhere. Returns how many
/// probable records it found.
size_t prefetch_headers(Bytes part, const RecordLayout &record_layout);

} // namespace weir::io::capture
