// Files that take whole lines.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "file.hh"
#include "output/fault.hh"

namespace weir {

/// A buffered file of lines. Its old contents last until the first `flush`, so a run that never
/// starts destroys nothing. After a failed write it takes no more, and ends on a whole line.
class LogFile {
  public:
    /// `-` is standard output. Throws `std::system_error`.
    LogFile(const std::string &path, bool append);

    /// `lines` ends with a newline.
    void add(std::string_view lines);
    void flush();

    /// Gives up emptying the file.
    void keep_contents() { _stale = false; }
    bool is_same_file(const LogFile &other) const;

    bool failed() const { return _failed; }
    /// Why it failed, for the first to ask; empty afterwards.
    std::string take_fault() { return std::exchange(_fault, {}); }
    /// Lines that did not reach the file.
    uint64_t lost() const { return _lost; }

    /// Held by whoever calls the rest, if the file is shared.
    std::mutex &mutex() { return _mutex; }

  private:
    size_t write_buffer();
    void fail();
    void remove_last(size_t size);

    std::string _name;
    File _file;
    struct stat _status {};
    bool _stale = false; ///< still holds an earlier run's lines, which must go
    bool _failed = false;
    std::string _buffer;
    std::string _fault;
    uint64_t _lost = 0;
    std::mutex _mutex;
};

/// Gives logs that name the same file the same `LogFile`, so that their lines stay in order.
class LogFiles {
  public:
    /// The file is emptied only if none of its logs appends.
    std::shared_ptr<LogFile> open(const std::string &path, bool append);

  private:
    std::vector<std::weak_ptr<LogFile>> _open;
};

/// One log's use of a file. Any thread may call it.
class Log {
  public:
    void attach(std::shared_ptr<LogFile> file, FaultHandler on_fault);

    void add_record(std::string_view line);
    /// Lines that are not counted as records.
    void add_header(std::string_view lines);
    void flush();

    const uint64_t &records() const { return _records; }
    /// Lines that the file has lost, whichever log added them.
    const uint64_t &lost() const { return _lost; }

  private:
    template <typename Step>
    void use_file(Step &&step);

    std::shared_ptr<LogFile> _file;
    FaultHandler _on_fault;
    uint64_t _records = 0;
    uint64_t _lost = 0;
};

} // namespace weir
