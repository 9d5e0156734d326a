#include "io/capture/pcapng.hh"

namespace weir::io::capture {
namespace {

enum BlockType : uint32_t {
    interface_description = 1,
    obsolete_packet = 2,
    simple_packet = 3,
    name_resolution = 4,
    interface_statistics = 5,
    enhanced_packet = 6,
    decryption_secrets = 10,
    section_header = 0x0a0d'0d0a,
};

enum OptionCode : uint16_t { end_of_options = 0, if_tsresol = 9, if_tsoffset = 14 };

constexpr uint32_t byte_order_magic = 0x1a2b'3c4d;
constexpr size_t trailer_size = 4;
constexpr size_t empty_block_size = 12;
constexpr const char *undeclared_interface = "a packet names interface {}, which is not declared";

/// Where a block's fixed fields end; zero for the types that are passed over.
size_t fixed_size(uint32_t type) {
    switch (type) {
    case enhanced_packet:
    case obsolete_packet:
        return 28;
    case section_header:
        return 24;
    case interface_description:
        return 16;
    case simple_packet:
        return 12;
    default:
        return 0;
    }
}

/// What lies between a block's fixed fields and its trailer.
Bytes body(Bytes block, BlockType type) {
    return block.first(block.size - trailer_size).after(fixed_size(type));
}

Record::Kind kind_of_unread(uint32_t type) {
    const bool known =
        type == name_resolution || type == interface_statistics || type == decryption_secrets;
    return known ? Record::metadata : Record::unknown;
}

} // namespace

void Pcapng::Interface::set_resolution(uint8_t code) {
    const int base = code & 0x80 ? 2 : 10;
    multiplier = second;
    divisor = 1;
    // Beyond this divisor every time is zero anyway.
    constexpr __int128_t enough = __int128_t{1} << 100;
    for (int power = code & 0x7f; power > 0 && divisor < enough; --power) {
        if (multiplier % base == 0)
            multiplier /= base;
        else
            divisor *= base;
    }
}

Time Pcapng::Interface::time(uint64_t ticks) const {
    __int128_t nanoseconds = __int128_t{ticks} * multiplier;
    if (divisor != 1)
        nanoseconds /= divisor;
    nanoseconds += __int128_t{offset} * second;
    return static_cast<Time>(std::clamp<__int128_t>(nanoseconds, 0, never - 1));
}

bool Pcapng::recognises(Bytes start) {
    return start.load<uint32_t>(0) == section_header;
}

RecordLayout Pcapng::record_layout() const {
    return big_endian() ? RecordLayout{{0, enhanced_packet}, 2, 4, 0, true}
                        : RecordLayout{{enhanced_packet, 0}, 0, 4, 0, false};
}

Record Pcapng::parse(Bytes bytes, Frame &frame) {
    if (bytes.size < empty_block_size)
        return {Record::partial, empty_block_size};
    const uint32_t type = u32(bytes, 0);
    if (type == section_header) {
        set_big_endian(bytes.be32(8) == byte_order_magic);
        if (u32(bytes, 8) != byte_order_magic)
            return refuse("{:#010x} is not pcapng's byte-order mark", bytes.be32(8));
    }

    const size_t size = u32(bytes, 4);
    const size_t fixed = fixed_size(type);
    if (size % 4 != 0 || size < std::max(empty_block_size, fixed + trailer_size))
        return refuse("a block cannot be {} bytes long", size);
    if (size > max_record)
        return fixed == 0 ? Record{kind_of_unread(type), size} : refuse_oversized(size);
    if (bytes.size < size)
        return {Record::partial, size};
    if (u32(bytes, size - trailer_size) != size)
        return refuse("a block of {} bytes ends with another length", size);

    const Bytes block = bytes.first(size);
    switch (type) {
    case enhanced_packet:
        return parse_packet(block, u32(block, 8), frame);
    case obsolete_packet:
        return parse_packet(block, u16(block, 8), frame);
    case simple_packet:
        return parse_simple_packet(block, frame);
    case interface_description:
        return parse_interface(block);
    case section_header:
        return parse_section(block);
    default:
        return {kind_of_unread(type), size};
    }
}

Record Pcapng::parse_section(Bytes block) {
    if (u16(block, 12) != 1)
        return refuse("pcapng version {} is unknown", u16(block, 12));
    _interfaces.clear();
    return {Record::metadata, block.size};
}

Record Pcapng::parse_interface(Bytes block) {
    if (_interfaces.size() == max_interfaces)
        return refuse("a section has more than {} interfaces", max_interfaces);
    Interface interface;
    interface.link = u16(block, 8);
    interface.snap_length = u32(block, 12);

    Bytes options = body(block, interface_description);
    while (!options.empty() && u16(options, 0) != end_of_options) {
        const uint16_t code = u16(options, 0);
        const size_t length = u16(options, 2);
        const Bytes value = options.after(4);
        if (length > value.size)
            return refuse("an option of {} bytes overruns its block", length);
        if (code == if_tsresol && length == 1)
            interface.set_resolution(value[0]);
        if (code == if_tsoffset && length == 8) {
            const auto stored = value.load<uint64_t>(0);
            interface.offset = big_endian() ? __builtin_bswap64(stored) : stored;
        }
        options = value.after((length + 3) / 4 * 4);
    }
    _interfaces.push_back(interface);
    return {Record::metadata, block.size};
}

Record Pcapng::parse_packet(Bytes block, uint32_t interface, Frame &frame) {
    if (interface >= _interfaces.size())
        return refuse(undeclared_interface, interface);
    const Bytes data = body(block, enhanced_packet);
    const uint32_t captured = u32(block, 20);
    if (captured > data.size)
        return refuse("a packet of {} bytes overruns its block", captured);

    _last_time = _interfaces[interface].time(uint64_t{u32(block, 12)} << 32 | u32(block, 16));
    frame.bytes = data.first(captured);
    frame.time = _last_time;
    frame.wire_length = std::max(u32(block, 24), captured);
    frame.link = _interfaces[interface].link;
    return {Record::packet, block.size};
}

Record Pcapng::parse_simple_packet(Bytes block, Frame &frame) {
    if (_interfaces.empty())
        return refuse(undeclared_interface, 0);
    const Interface &interface = _interfaces.front();
    frame.wire_length = u32(block, 8);
    frame.bytes = body(block, simple_packet).first(frame.wire_length);
    if (interface.snap_length != 0)
        frame.bytes = frame.bytes.first(interface.snap_length);
    frame.time = _last_time;
    frame.link = interface.link;
    return {Record::packet, block.size};
}

} // namespace weir::io::capture
