// A program that the graph has started, and that cannot outlive it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/snort/posix.hh"

namespace weir::io::snort {

/// No shell reads the command. The program gets a process group of its own, and the kernel kills
/// that group as soon as this object or this process is gone.
class Child {
  public:
    /// A longer line of output is cut into several.
    static constexpr size_t max_line = 64 << 10;

    /// Throws if the program cannot be run.
    explicit Child(const std::vector<std::string> &command);
    Child(const Child &) = delete;
    Child &operator=(const Child &) = delete;
    ~Child();

    using LineHandler = std::function<void(std::string_view)>;
    void watch_with(Poller &poller) const;
    /// Both pass on the whole lines that have been written so far, and never wait.
    void read_output(const LineHandler &handle) { _output.read(handle); }
    void read_errors(const LineHandler &handle) { _errors.read(handle); }

    /// Its status, as `waitpid` gives it, once it has ended.
    std::optional<int> status();
    void signal(int number) const;

  private:
    struct Stream {
        void read(const LineHandler &handle);

        File pipe; ///< closed at its end
        std::string unfinished;
    };

    pid_t _process = 0;
    std::optional<int> _status;
    File _lifeline;
    Stream _output;
    Stream _errors;
};

/// Such as "exited with status 1", for a status from `waitpid`.
std::string describe_exit(int status);

} // namespace weir::io::snort
