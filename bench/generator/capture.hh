// Writes TCP segments to a pcap file, as two Linux hosts on Ethernet would send them.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

namespace weir::bench {

enum Flags : uint8_t { fin = 0x01, syn = 0x02, psh = 0x08, ack = 0x10 };

constexpr size_t segment_size = 1448; ///< an MTU of 1,500, less IP, TCP and its timestamps

struct Endpoint {
    uint32_t address;
    uint16_t port;
};

struct Segment {
    Endpoint source;
    Endpoint destination;
    uint32_t sequence;
    uint32_t acknowledgement;
    uint8_t flags;
    uint32_t timestamp;
    uint32_t echo;
    std::string_view payload;
};

class Capture {
  public:
    explicit Capture(const std::string &path);

    /// Stamps the segment a microsecond after the one before. Returns the length of its frame.
    size_t write(const Segment &segment);
    uint32_t milliseconds() const { return _microseconds / 1000; }
    void close() { _file.close(); }

  private:
    void put(uint64_t value, unsigned size);
    void put_ip(const Segment &segment, size_t tcp_size);
    void put_tcp(const Segment &segment, size_t header_size);
    void put_checksum(size_t field, size_t start, uint64_t sum);

    std::ofstream _file;
    std::string _frame;
    uint64_t _microseconds = 1'700'000'000'000'000;
};

} // namespace weir::bench
