// Sinks for regular files.
#pragma once

#include <optional>
#include <string>

#include "output/sink/output_file.hh"
#include "output/sink/sink.hh"

namespace weir::output {

/// Appends records to a file. After a failed write, the file ends with a whole record, and a later
/// write may succeed.
class FileSink final : public Sink {
  public:
    explicit FileSink(OutputFile target) : _name(target.path()), _target(std::move(target)) {}
    /// For a file that is open already, such as standard output, or for a device.
    FileSink(File file, std::string name) : _name(std::move(name)), _file(std::move(file)) {}

    void start() override;
    size_t write(Records records) override;
    void set_header(std::string_view bytes) override;
    void reopen() override;

  private:
    void write_pending();
    void mark() const;

    std::string _name;
    std::optional<OutputFile> _target;
    File _file;
    File _lock;               ///< for a file whose descriptor other processes share
    bool _is_own = false;     ///< whether Weir wrote all that the file held when it was opened
    bool _has_failed = false; ///< whether the last write failed
    std::string _header;
    /// What must come before the next record: a header, or the rest of a record whose first part
    /// could not be taken back.
    std::string _pending;
    /// The error of a write that still wrote some records. The next write throws it.
    std::optional<std::system_error> _error;
};

/// Makes each record the whole of a file. If it cannot be written, the old file stays.
class ReplacingSink final : public Sink {
  public:
    explicit ReplacingSink(OutputFile target);

    size_t write(Records records) override;

  private:
    OutputFile _target;
};

} // namespace weir::output
