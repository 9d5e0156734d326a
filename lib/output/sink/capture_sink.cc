#include "output/sink/capture_sink.hh"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace weir::output {
namespace {

/// Both formats are written in the byte order of this machine, which their first words reveal.
template <typename... Fields>
void append(std::string &bytes, Fields... fields) {
    (bytes.append(reinterpret_cast<const char *>(&fields), sizeof fields), ...);
}

struct PcapRecordHeader {
    uint32_t seconds;
    uint32_t nanoseconds;
    uint32_t captured_length;
    uint32_t wire_length;
};

constexpr size_t pcap_header_size = 24;

/// No capture program uses this snap length, so it also tells Weir's files from theirs.
std::string pcap_header_without_link() {
    constexpr uint32_t nanosecond_magic = 0xa1b2'3c4d;
    constexpr uint32_t snap_length = UINT32_MAX;
    std::string bytes;
    append(bytes, nanosecond_magic, uint16_t{2}, uint16_t{4}, uint64_t{0}, snap_length);
    return bytes;
}

void append_block(std::string &bytes, uint32_t type, std::string body) {
    body.resize((body.size() + 3) / 4 * 4);
    const auto length = static_cast<uint32_t>(body.size() + 12);
    append(bytes, type, length);
    bytes += body;
    append(bytes, length);
}

std::string section_header_block() {
    constexpr uint32_t byte_order_magic = 0x1a2b'3c4d;
    constexpr uint16_t application_option = 4;
    std::string body;
    append(body, byte_order_magic, uint16_t{1}, uint16_t{0}, int64_t{-1});
    append(body, application_option, uint16_t{4}, 'W', 'e', 'i', 'r', uint32_t{0});
    std::string block;
    append_block(block, 0x0a0d'0d0a, std::move(body));
    return block;
}

void append_interface_block(std::string &bytes, uint16_t link) {
    constexpr uint16_t resolution_option = 9;
    constexpr uint8_t decimal_places = 9;
    std::string body;
    append(body, link, uint16_t{0}, uint32_t{0});
    append(body, resolution_option, uint16_t{1}, decimal_places, uint8_t{0}, uint16_t{0});
    append(body, uint32_t{0});
    append_block(bytes, 1, std::move(body));
}

std::string packet_block(uint32_t interface, std::string_view pcap_record) {
    PcapRecordHeader header{};
    std::memcpy(&header, pcap_record.data(), sizeof header);
    const uint64_t time = header.seconds * uint64_t{second} + header.nanoseconds;
    std::string body;
    append(body, interface, static_cast<uint32_t>(time >> 32), static_cast<uint32_t>(time),
           header.captured_length, header.wire_length);
    body += pcap_record.substr(sizeof header);
    std::string block;
    append_block(block, 6, std::move(body));
    return block;
}

bool is_own_capture(std::string_view start) {
    return start.rfind(pcap_header_without_link(), 0) == 0 ||
           start.rfind(section_header_block(), 0) == 0;
}

} // namespace

const FileKind capture_kind{"capture", is_own_capture, nullptr};

std::string pcap_header(uint16_t link) {
    std::string bytes = pcap_header_without_link();
    append(bytes, uint32_t{link});
    return bytes;
}

Record capture_record(const Frame &frame, std::string &buffer) {
    buffer.clear();
    append(buffer, PcapRecordHeader{static_cast<uint32_t>(frame.time / second),
                                    static_cast<uint32_t>(frame.time % second),
                                    static_cast<uint32_t>(frame.bytes.size), frame.wire_length});
    buffer.append(reinterpret_cast<const char *>(frame.bytes.data), frame.bytes.size);
    return {"packet", frame.link, buffer};
}

size_t CaptureSink::write(Records records) {
    const auto link = static_cast<uint16_t>(records[0].key);
    const size_t interface = std::find(_links.begin(), _links.end(), link) - _links.begin();
    if (interface == _links.size()) {
        add_link(link);
        return 0; // `connect` sends the new header
    }
    size_t count = 1;
    while (count < records.size() && records[count].key == link)
        ++count;
    if (_format == Format::pcap)
        return _sink->write(records.first(count));

    if (_written_blocks == _blocks.size()) {
        _blocks.clear();
        _written_blocks = 0;
        for (size_t i = 0; i < count; ++i)
            _blocks.add({records[i].type, link, packet_block(interface, records[i].bytes)});
    }
    // If the write throws, the converted blocks are discarded, since the next call may bring other
    // records.
    const size_t first = std::exchange(_written_blocks, _blocks.size());
    const size_t written = _sink->write(Records(_blocks).after(first));
    _written_blocks = first + written;
    return written;
}

void CaptureSink::set_header(std::string_view) {
    if (_links.empty())
        add_link(link_type::ethernet);
}

// In pcapng, each new header starts a section that lists all interfaces so far.
void CaptureSink::add_link(uint16_t link) {
    _links.push_back(link);
    if (_format != Format::pcap || _links.size() == 1)
        return _sink->set_header(header());
    try {
        rewrite_as_pcapng();
    } catch (...) {
        _links.pop_back();
        _format = Format::pcap;
        throw;
    }
    _sink->reopen();
}

std::string CaptureSink::header() const {
    if (_format == Format::pcap)
        return pcap_header(_links.front());
    std::string bytes = section_header_block();
    for (const uint16_t link : _links)
        append_interface_block(bytes, link);
    return bytes;
}

void CaptureSink::rewrite_as_pcapng() {
    if (!_file)
        throw std::runtime_error(fmt::format(
            "pcap cannot hold both link types {} and {}; write to a file, or give FORMAT pcapng",
            _links.front(), _links.back()));
    _format = Format::pcapng;
    OutputFile::Replacement replacement(*_file);
    std::ifstream old(_file->path(), std::ios::binary);
    old.ignore(pcap_header_size);
    std::string blocks = header();
    std::string record;
    for (PcapRecordHeader head{}; old.read(reinterpret_cast<char *>(&head), sizeof head);) {
        record.clear();
        append(record, head);
        record.resize(sizeof head + head.captured_length);
        if (!old.read(&record[sizeof head], head.captured_length))
            throw file_error("read", _file->path());
        blocks += packet_block(0, record);
        if (constexpr size_t write_size = 1 << 20; blocks.size() >= write_size) {
            replacement.write(blocks);
            blocks.clear();
        }
    }
    if (!old.eof())
        throw file_error("read", _file->path());
    replacement.write(blocks);
    replacement.commit();
}

} // namespace weir::output
