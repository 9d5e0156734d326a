// TCP headers and sequence numbers.
#pragma once

#include <cstdint>

#include "weir/bytes.hh"

namespace weir::packet {

/// The largest window that TCP can offer.
constexpr int64_t max_window = 1 << 30;

/// A sequence number. It wraps, so it has distances but no order.
class Seq {
  public:
    Seq() = default;
    constexpr explicit Seq(uint32_t value) : _value(value) {}

    constexpr uint32_t value() const { return _value; }
    constexpr Seq operator+(uint64_t count) const {
        return Seq(_value + static_cast<uint32_t>(count));
    }
    constexpr Seq operator-(uint64_t count) const {
        return Seq(_value - static_cast<uint32_t>(count));
    }
    /// How far this is ahead of `other`, the short way round.
    constexpr int64_t operator-(Seq other) const {
        return static_cast<int32_t>(_value - other._value);
    }
    constexpr bool operator==(Seq other) const { return _value == other._value; }
    constexpr bool operator!=(Seq other) const { return _value != other._value; }

  private:
    uint32_t _value;
};

namespace tcp_flag {
constexpr uint8_t fin = 0x01;
constexpr uint8_t syn = 0x02;
constexpr uint8_t rst = 0x04;
constexpr uint8_t psh = 0x08;
constexpr uint8_t ack = 0x10;
constexpr uint8_t urg = 0x20;
constexpr uint8_t ece = 0x40;
constexpr uint8_t cwr = 0x80;
} // namespace tcp_flag

/// Named fields of `Packet::transport`.
struct TcpHeader {
    Bytes bytes;

    Seq seq() const { return Seq(bytes.be32(4)); }
    Seq ack() const { return Seq(bytes.be32(8)); }
    uint8_t flags() const { return bytes[13]; }
    bool has(uint8_t any_of) const { return (flags() & any_of) != 0; }
    uint16_t window() const { return bytes.be16(14); }
    uint16_t checksum() const { return bytes.be16(16); }
    uint16_t urgent_pointer() const { return bytes.be16(18); }
};

} // namespace weir::packet
