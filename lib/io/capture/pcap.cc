#include "io/capture/pcap.hh"

namespace weir::io::capture {
namespace {

constexpr size_t file_header_size = 24;

struct Dialect {
    uint32_t magic;
    Time tick;
    size_t record_header;
};

constexpr Dialect dialects[] = {
    {0xa1b2'c3d4, microsecond, 16},
    {0xa1b2'3c4d, 1, 16},
    {0xa1b2'cd34, microsecond, 24}, // "modified" pcap, which some routers still write
};

const Dialect *find_dialect(Bytes start) {
    for (const Dialect &dialect : dialects)
        if (dialect.magic == start.load<uint32_t>(0) || dialect.magic == start.be32(0))
            return &dialect;
    return nullptr;
}

static_assert(Time{UINT32_MAX} * (second + microsecond) < never, "pcap times need no clamping");

} // namespace

bool Pcap::recognises(Bytes start) {
    return find_dialect(start) != nullptr;
}

Record Pcap::parse_file_header(Bytes bytes) {
    if (bytes.size < file_header_size)
        return {Record::partial, file_header_size};
    const Dialect &dialect = *find_dialect(bytes);
    set_big_endian(dialect.magic == bytes.be32(0));
    if (u16(bytes, 4) != 2)
        return refuse("pcap version {} is unknown", u16(bytes, 4));
    _lengths_may_be_swapped = u16(bytes, 6) < 4;
    _record_header = dialect.record_header;
    _tick = dialect.tick;
    // The snap length at 16 is ignored, since writers exceed it. The link field's upper half only
    // says whether frames end in a check sequence.
    _link = static_cast<uint16_t>(u32(bytes, 20));
    return {Record::metadata, file_header_size};
}

Record Pcap::parse(Bytes bytes, Frame &frame) {
    if (_record_header == 0)
        return parse_file_header(bytes);
    if (bytes.size < _record_header)
        return {Record::partial, _record_header};

    uint32_t captured = u32(bytes, 8);
    uint32_t wire = u32(bytes, 12);
    if (captured == 0 && wire == 0) {
        // Files joined by cat: these two fields are zero in a file header.
        if (recognises(bytes))
            return parse_file_header(bytes);
        if (bytes.load<uint64_t>(0) == 0)
            return {Record::blank, _record_header};
    }
    if (_lengths_may_be_swapped && captured > wire)
        std::swap(captured, wire);
    if (captured > max_record)
        return refuse_oversized(captured);
    const size_t size = _record_header + captured;
    if (bytes.size < size)
        return {Record::partial, size};

    frame.bytes = {bytes.data + _record_header, captured};
    _last_second = u32(bytes, 0);
    frame.time = _last_second * second + u32(bytes, 4) * _tick;
    frame.wire_length = std::max(wire, captured);
    frame.link = _link;
    return {Record::packet, size};
}

// The mark is the upper 16 bits of a record's seconds, which change only once in 18 hours.
RecordLayout Pcap::record_layout() const {
    const auto high = static_cast<char>(_last_second >> 24);
    const auto low = static_cast<char>(_last_second >> 16);
    const auto header = static_cast<uint8_t>(_record_header);
    return big_endian() ? RecordLayout{{high, low}, 0, 8, header, true}
                        : RecordLayout{{low, high}, 2, 8, header, false};
}

} // namespace weir::io::capture
