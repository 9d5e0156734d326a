// What the name of an output stands for.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include "output/sink/output_file.hh"
#include "output/sink/sink.hh"

namespace weir::output {

/// A path, `-` for standard output, or `unix://PATH`. Making one opens and changes nothing.
class Destination {
  public:
    explicit Destination(const std::string &name);

    /// For messages.
    const std::string &name() const { return _name; }
    /// A path that leads to it.
    const std::string &path() const { return _path; }
    /// Whether it is a terminal or a device such as /dev/null, which holds nothing to destroy.
    bool is_device() const { return _status && S_ISCHR(_status->st_mode); }
    /// Whether it is a regular file or none yet, and is opened by its name.
    bool is_file() const { return _way == Way::file; }
    /// Whether both are one file, by whatever names, even if it does not exist yet.
    bool is_same_as(const Destination &other) const;

    struct Settings {
        const FileKind *kind;
        bool append;
        bool reconnects; ///< to the next reader of a named pipe or a socket
        FaultHandler notify;
    };
    /// Throws `std::runtime_error` if the destination cannot be written.
    std::unique_ptr<Sink> make_sink(const Settings &settings) const;
    /// Makes the checks of `make_sink`, for a destination that `is_file`, and returns its file.
    OutputFile output_file(const Settings &settings) const {
        return {_path, *settings.kind, settings.append, settings.notify};
    }

  private:
    enum class Way : uint8_t { file, standard_stream, socket, other };

    std::string _name;
    std::string _path;
    std::string _resolved_path;
    Way _way = Way::file;
    int _stream = -1;
    std::optional<struct stat> _status;
};

} // namespace weir::output
