#include "capture.hh"

#include <netinet/in.h>

namespace weir::bench {
namespace {

constexpr size_t ip_header_size = 20;
constexpr uint64_t local_mac = 0x0200'0000'0000;

template <size_t count>
void write_words(std::ofstream &file, const uint32_t (&words)[count]) {
    file.write(reinterpret_cast<const char *>(words), sizeof words);
}

uint64_t halves(uint32_t word) {
    return (word >> 16) + (word & 0xffff);
}

} // namespace

Capture::Capture(const std::string &path) {
    _file.exceptions(std::ios::failbit | std::ios::badbit);
    _file.open(path, std::ios::binary);
    write_words(_file, {0xa1b2c3d4, 0x0004'0002, 0, 0, 65535, 1}); // version 2.4, Ethernet
}

size_t Capture::write(const Segment &segment) {
    const size_t header_size = segment.flags & syn ? 40 : 32;
    ++_microseconds;
    _frame.clear();
    put(local_mac | segment.destination.address, 6);
    put(local_mac | segment.source.address, 6);
    put(0x0800, 2);
    put_ip(segment, header_size + segment.payload.size());
    put_tcp(segment, header_size);

    const auto size = static_cast<uint32_t>(_frame.size());
    write_words(_file, {static_cast<uint32_t>(_microseconds / 1'000'000),
                        static_cast<uint32_t>(_microseconds % 1'000'000), size, size});
    _file << _frame;
    return size;
}

void Capture::put(uint64_t value, unsigned size) {
    while (size-- > 0)
        _frame += static_cast<char>(value >> 8 * size);
}

void Capture::put_ip(const Segment &segment, size_t tcp_size) {
    const size_t start = _frame.size();
    put(0x4500, 2);
    put(ip_header_size + tcp_size, 2);
    put(_microseconds, 2); // identification
    put(0x4000, 2);        // don't fragment
    put(64, 1);
    put(IPPROTO_TCP, 1);
    put(0, 2);
    put(segment.source.address, 4);
    put(segment.destination.address, 4);
    put_checksum(start + 10, start, 0);
}

void Capture::put_tcp(const Segment &segment, size_t header_size) {
    const size_t start = _frame.size();
    put(segment.source.port, 2);
    put(segment.destination.port, 2);
    put(segment.sequence, 4);
    put(segment.flags & ack ? segment.acknowledgement : 0, 4);
    put(header_size / 4 << 4, 1);
    put(segment.flags, 1);
    put(65535, 2); // window
    put(0, 4);     // checksum and urgent pointer
    if (segment.flags & syn)
        put(0x020405b4'01'030307, 8); // MSS 1460, NOP, window scale 7
    put(0x01'01'080a, 4);             // NOP, NOP, timestamps
    put(segment.timestamp, 4);
    put(segment.echo, 4);
    _frame += segment.payload;
    put_checksum(start + 16, start,
                 halves(segment.source.address) + halves(segment.destination.address) +
                     IPPROTO_TCP + (_frame.size() - start));
}

void Capture::put_checksum(size_t field, size_t start, uint64_t sum) {
    // A string ends with a zero, which pads an odd length.
    const auto *bytes = reinterpret_cast<const uint8_t *>(_frame.c_str());
    for (size_t at = start; at < _frame.size(); at += 2)
        sum += bytes[at] << 8 | bytes[at + 1];
    while (sum > 0xffff)
        sum = (sum >> 16) + (sum & 0xffff);
    _frame[field] = static_cast<char>(~sum >> 8);
    _frame[field + 1] = static_cast<char>(~sum);
}

} // namespace weir::bench
