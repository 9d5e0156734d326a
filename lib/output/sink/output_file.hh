// Opens the regular files that Weir writes, without destroying or exposing any.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/file.hh"
#include "output/sink/fault.hh"
#include "output/sink/file_kind.hh"

namespace weir::output {

/// Outputs hold what was on the wire, so only their owner may read them.
constexpr mode_t private_file_mode = 0600;
constexpr mode_t private_folder_mode = 0700;

/// The absolute path without symbolic links, even if the file, or a link's target, is missing.
std::string resolved_path(const std::string &path);
/// Throws unless files can be created in this folder.
void check_folder(const std::string &folder, const std::string &name);
/// Opens the same file a second time, even if it has been renamed or removed.
File open_again(const File &file, int flags);
/// Tells other runs, for as long as `file` is open, that it is being written.
void announce_writer(const File &file);
/// Writes until all is written or a call fails, and returns the number of bytes written.
size_t write_fully(const File &file, std::string_view bytes);

/// A path to a regular file, or to none yet. Its functions throw `std::runtime_error`.
///
/// A file that holds anything but an earlier output of the same kind is never emptied. It is
/// renamed to `NAME.~1~`, and `notify` is told. A file that a running Weir writes is refused.
class OutputFile {
  public:
    /// Checks that `open` can succeed, and changes nothing.
    OutputFile(std::string path, const FileKind &kind, bool append, FaultHandler notify);

    const std::string &path() const { return _path; }
    /// Creates the file, empties it or repairs its end, and opens it for appending.
    File open() const;
    /// Opens whatever file has the name now, after the old one was rotated.
    File reopen() const;

    /// A new file in the same folder, which takes the place of the old one only on `commit`.
    class Replacement {
      public:
        explicit Replacement(const OutputFile &target);
        Replacement(const Replacement &) = delete;
        Replacement &operator=(const Replacement &) = delete;
        ~Replacement();

        void write(std::string_view bytes);
        void commit();

      private:
        const OutputFile &_target;
        std::string _final_path;
        std::string _temporary_path; ///< empty once it has been renamed
        File _file;
    };

    /// Moves a file of another kind out of the way. `open` does so too.
    void move_other_kind_aside() const;

  private:
    bool has_other_format() const;
    void refuse_if_in_use(const File &file) const;
    File create(const char *action) const;

    std::string _path;
    const FileKind *_kind;
    bool _append;
    FaultHandler _notify;
};

} // namespace weir::output
