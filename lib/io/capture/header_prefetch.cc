#include "io/capture/header_prefetch.hh"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/prefetch.hh"

namespace weir::io::capture {
namespace {

constexpr size_t walks = 16;
/// The smallest and the largest plausible record. The mark and the length lie within the smallest.
constexpr size_t least_size = 16;
constexpr size_t most_size = 70'000;
/// Linux maps at least this much at a fault, unless told otherwise.
constexpr size_t fault_size = 64 << 10;

/// Zero if no record seems to start there.
size_t size_at(Bytes part, size_t at, const RecordLayout &record_layout) {
    if (std::memcmp(part.data + at + record_layout.mark_at, record_layout.mark.data(),
                    record_layout.mark.size()) != 0)
        return 0;
    at += record_layout.length_at;
    const size_t length = record_layout.big_endian ? part.be32(at) : part.load<uint32_t>(at);
    const size_t size = length + record_layout.uncounted;
    return size >= least_size && size <= most_size ? size : 0;
}

/// The next place after `at` that has the mark; `end` if there is none before that.
size_t search(Bytes part, size_t at, size_t end, const RecordLayout &record_layout) {
    const std::string_view mark(record_layout.mark.data(), record_layout.mark.size());
    return std::min(part.after(record_layout.mark_at).first(end + 1).text().find(mark, at + 1),
                    end);
}

} // namespace

// Only a record's header says where the next one is, so a single pass would wait for a cache miss
// at every record. Several passes that start at guessed offsets overlap their misses.
size_t prefetch_headers(Bytes part, const RecordLayout &record_layout) {
    if (part.size < least_size)
        return 0;
    // Touch the pages first, since the processor ignores a prefetch of an unmapped page.
    const volatile uint8_t *bytes = part.data;
    for (size_t at = 0; at < part.size + fault_size; at += fault_size)
        std::ignore = +bytes[std::min(at, part.size - 1)];

    const size_t stretch = (part.size - least_size) / walks;
    std::array<size_t, walks> places;
    for (size_t walk = 0; walk < walks; ++walk) {
        places[walk] = walk * stretch;
        prefetch_line(part.data + places[walk]);
    }
    size_t found = 0;
    for (bool walking = true; std::exchange(walking, false);) {
        for (size_t walk = 0; walk < walks; ++walk) {
            size_t &at = places[walk];
            const size_t end = (walk + 1) * stretch;
            if (at >= end)
                continue;
            const size_t size = size_at(part, at, record_layout);
            found += size != 0;
            at = size != 0 ? at + size : search(part, at, end, record_layout);
            // The record's header, and the packet's up to its addresses.
            prefetch_line(part.data + std::min(at, part.size));
            prefetch_line(part.data + std::min(at + 63, part.size));
            walking = true;
        }
    }
    return found;
}

} // namespace weir::io::capture
