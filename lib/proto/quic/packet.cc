#include "proto/quic/packet.hh"

#include <fmt/format.h>

#include "base/ascii.hh"
#include "weir/quic_keys.hh"

namespace weir::proto {
namespace {

constexpr uint8_t long_header_bit = 0x80;
constexpr size_t longest_connection_id = 20;

enum class LongType : uint8_t { initial, zero_rtt, handshake, retry };

LongType long_type_of(uint8_t first, QuicVersion version) {
    const unsigned bits = first >> 4;
    return static_cast<LongType>((version.number == QuicKeys::version_2 ? bits + 3 : bits) % 4);
}

/// Up to version 43, only a client's first packets name the version.
bool read_google_header(uint8_t flags, FieldReader &reader, QuicPacket &packet) {
    constexpr uint8_t has_version = 0x01, has_connection_id = 0x08, size_bits = 0x30,
                      unused_bit = 0x04;
    if ((flags & ~(size_bits | unused_bit)) != (has_version | has_connection_id))
        return false;
    packet.destination_id = reader.bytes(8);
    packet.version.number = reader.number(4);
    packet.number_size = google_number_size(flags >> 4);
    packet.is_initial = true;
    packet.has_long_header = false;
    return packet.version.is_in_clear();
}

/// Versions 44 to 48 have the sizes of both connection IDs in one byte.
void read_google_long_header(uint8_t first, FieldReader &reader, QuicPacket &packet) {
    const auto size_of = [](unsigned code) { return code == 0 ? 0 : code + 3; };
    const unsigned sizes = reader.number(1);
    packet.destination_id = reader.bytes(size_of(sizes >> 4));
    reader.bytes(size_of(sizes & 0x0F));
    const bool has_type_bits = packet.version.google_number() >= 46;
    packet.is_initial =
        has_type_bits ? long_type_of(first, packet.version) == LongType::initial : first == 0xFF;
    packet.number_size = has_type_bits ? (first & 3) + 1 : 4;
}

/// Only the connection IDs have the same place in every version (RFC 8999).
bool read_long_header(uint8_t first, FieldReader &reader, QuicPacket &packet) {
    constexpr uint64_t shortest_payload = 17; // a packet number and an authentication tag
    packet.destination_id = reader.counted(1);
    const Bytes source_id = reader.counted(1);
    if (std::max(packet.destination_id.size, source_id.size) > longest_connection_id)
        return false;
    const LongType type = long_type_of(first, packet.version);
    if (!packet.version.is_known() || type == LongType::retry)
        return true;
    packet.is_initial = type == LongType::initial;
    if (packet.is_initial)
        reader.bytes(read_quic_number(reader)); // the token
    const uint64_t length = read_quic_number(reader);
    packet.is_cut = length > reader.rest().size;
    packet.whole.size -= reader.rest().after(length).size;
    return length >= shortest_payload;
}

} // namespace

uint64_t read_quic_number(FieldReader &reader) {
    const uint8_t first = reader.number(1);
    uint64_t value = first & 0x3F;
    for (const uint8_t byte : reader.bytes((1U << (first >> 6)) - 1))
        value = value << 8 | byte;
    return value;
}

size_t google_number_size(unsigned code) {
    return std::max(code % 4 * 2, 1U);
}

unsigned QuicVersion::google_number() const {
    const auto tens = static_cast<char>(number >> 8);
    const auto ones = static_cast<char>(number);
    const bool is_google =
        number >> 16 == ('Q' << 8 | '0') && ascii::is_digit(tens) && ascii::is_digit(ones);
    return is_google ? (tens - '0') * 10 + (ones - '0') : 0;
}

bool QuicVersion::is_known() const {
    constexpr uint32_t draft_22 = 0xFF000016, draft_34 = 0xFF000022, facebook = 0xFACEB00;
    return number == QuicKeys::version_1 || number == QuicKeys::version_2 ||
           (number >= draft_22 && number <= draft_34) || number >> 4 == facebook ||
           google_number() != 0;
}

std::string QuicVersion::name() const {
    if (is_in_clear())
        return fmt::format("Q{:03}", google_number());
    return number == QuicKeys::version_2 ? "v2" : fmt::format("{:x}", number);
}

std::optional<QuicPacket> QuicPacket::parse(Bytes rest) {
    QuicPacket packet;
    packet.whole = rest;
    FieldReader reader(rest);
    const uint8_t first = reader.number(1);
    if ((first & long_header_bit) == 0) {
        if (!read_google_header(first, reader, packet))
            return std::nullopt;
    } else {
        packet.version.number = reader.number(4);
        if (packet.version.is_in_clear())
            read_google_long_header(first, reader, packet);
        else if (!read_long_header(first, reader, packet))
            return std::nullopt;
    }
    packet.number_at = rest.size - reader.rest().size;
    return reader.overran() ? std::nullopt : std::optional(packet);
}

} // namespace weir::proto
