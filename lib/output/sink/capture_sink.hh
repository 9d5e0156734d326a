// Packets as a capture file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "output/sink/output_file.hh"
#include "output/sink/sink.hh"
#include "weir/packet.hh"

namespace weir::output {

extern const FileKind capture_kind;

/// The start of a pcap file whose records `capture_record` makes.
std::string pcap_header(uint16_t link);
/// A frame as a record for a `CaptureSink`. It points into `buffer`.
Record capture_record(const Frame &frame, std::string &buffer);

/// Writes pcap with nanoseconds and the link type of the first packet. That format has one link
/// type, so at a packet with another, the sink rewrites its file as pcapng and goes on in that.
class CaptureSink final : public Sink {
  public:
    enum class Format : uint8_t { pcap, pcapng };

    /// `file` is the one that `sink` writes, if it can be rewritten.
    CaptureSink(std::unique_ptr<Sink> sink, std::optional<OutputFile> file, Format format)
        : _sink(std::move(sink)), _file(std::move(file)), _format(format) {}

    void start() override { _sink->start(); }
    bool connect() override { return _sink->connect(); }
    size_t write(Records records) override;
    /// Gives a capture that has no packets yet a header, so that it can be read.
    void set_header(std::string_view) override;
    uint64_t take_refused() override { return _sink->take_refused(); }
    bool has_reader() const override { return _sink->has_reader(); }

  private:
    void add_link(uint16_t link);
    std::string header() const;
    void rewrite_as_pcapng();

    std::unique_ptr<Sink> _sink;
    std::optional<OutputFile> _file;
    Format _format;
    std::vector<uint16_t> _links; ///< pcapng's interfaces, in order
    RecordBatch _blocks;          ///< the records being written, as pcapng blocks
    size_t _written_blocks = 0;
};

} // namespace weir::output
