// Writes the packets of many flows, each to its own file.
#pragma once

#include <memory>

#include "output/captures/capture_directory.hh"
#include "output/sink/sink.hh"

namespace weir::output {

/// Takes the records that `capture_record` makes. In each batch, a `file_record` follows the packets
/// that go into that file, so packets can be gathered before their file has a name.
class FlowCaptureSink final : public Sink {
  public:
    /// `link` is that of the file. A packet with another goes into a second file, whose name has
    /// that link type added.
    static Record file_record(const std::string &name, uint16_t link) {
        return {"file", link, name, 0};
    }

    explicit FlowCaptureSink(std::shared_ptr<CaptureDirectory> directory)
        : _directory(std::move(directory)) {}

    void start() override { _directory->start(); }
    size_t write(Records records) override;

  private:
    std::shared_ptr<CaptureDirectory> _directory;
};

} // namespace weir::output
