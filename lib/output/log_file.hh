// Files that take whole lines.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/stat.h>

#include "file.hh"
#include "output/fault.hh"
#include "output/mender.hh"
#include "weir/flow.hh"

namespace weir {

class Follower;
class LogFile;

/// The lines that one thread has for a file. It takes the file's lock only to write them out.
class alignas(64) LogBuffer {
  public:
    explicit LogBuffer(LogFile &file) : _file(file) {}

    /// `lines` ends with a newline. Returns whether the file was written to.
    bool add(std::string_view lines);
    void flush();

  private:
    LogFile &_file;
    std::string _lines;
};

/// A file of lines, which any thread may call. Its old contents last until the first `write`, so a
/// run that never starts destroys nothing. After a failed write it takes no more, and ends on a
/// whole line, as it does after a kill.
class LogFile {
  public:
    /// `-` is standard output. Throws `std::system_error`.
    LogFile(const std::string &path, bool append);
    ~LogFile();

    /// The buffer of one of the host's threads, which all logs to this file share.
    LogBuffer &buffer(unsigned thread = 0);
    /// `lines` is empty, or ends with a newline.
    void write(std::string_view lines);

    /// For an owner that shares the file with no log.
    void add(std::string_view lines) { buffer().add(lines); }
    void flush() { buffer().flush(); }

    /// The same, but each file that `reopen` finds empty gets them too.
    void write_header(std::string_view lines);

    /// Goes on in the file that now has its name, if that is another. Only a regular file is ever
    /// given up. Throws `std::system_error`, and then keeps the old one.
    void reopen();

    /// For records that are not lines. Call it before the first `write`.
    void set_framing(const Framing &framing);
    /// Gives up emptying the file.
    void keep_contents();
    /// No other thread may have `other` yet.
    bool is_same_file(const LogFile &other) const;

    bool failed() const;
    /// Why it failed, for the first to ask; otherwise empty.
    std::string take_fault();
    /// Lines that did not reach the file.
    uint64_t lost() const;

  private:
    bool is_file(const struct stat &status) const;
    void write_locked(std::string_view lines);
    void begin_writing();
    size_t write_some(std::string_view lines);
    void fail();
    void remove_last(size_t size);

    std::string _name;
    bool _is_regular; ///< and opened by name
    File _file;
    struct stat _status {};
    const Framing *_framing = &line_framing;
    std::shared_ptr<Mender> _mender; ///< of a regular file
    bool _stale = false;             ///< still holds an earlier run's lines, which must go
    bool _written = false;
    bool _failed = false;
    std::string _header;
    std::string _fault;
    uint64_t _lost = 0;
    std::map<unsigned, LogBuffer> _buffers;
    mutable std::mutex _mutex;
};

/// Gives logs that name the same file the same `LogFile`, so that their lines stay in order.
class LogFiles {
  public:
    /// The file is emptied only if none of its logs appends.
    std::shared_ptr<LogFile> open(const std::string &path, bool append);

  private:
    std::vector<std::weak_ptr<LogFile>> _open;
};

/// One log's use of a file, by one engine.
class Log {
  public:
    void attach(std::shared_ptr<LogFile> file, FaultHandler on_fault);
    /// The same log for an engine on the host's `thread`. `follower` is from its options.
    Log for_engine(unsigned thread) const;

    void add_record(std::string_view line);
    /// Lines that are no records, and that come before those of every engine. The first call wins.
    void add_header(std::string_view lines);
    void flush();
    /// Any thread may call it. See `LogFile::reopen`.
    void reopen() { _file->reopen(); }
    void set_framing(const Framing &framing) { _file->set_framing(framing); }

    uint64_t records() const { return _records; }
    /// Lines that the file has lost, whichever log added them.
    uint64_t lost() const { return _file ? _file->lost() : 0; }

  private:
    void report_fault();

    std::shared_ptr<LogFile> _file;
    std::shared_ptr<std::once_flag> _header;
    LogBuffer *_buffer = nullptr;
    FaultHandler _on_fault;
    uint64_t _records = 0;
};

} // namespace weir
