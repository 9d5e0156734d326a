// Reads several captures one after another, with one of them open at a time.
#pragma once

#include "io/capture/file_list.hh"
#include "io/capture/file_reader.hh"

namespace weir::io::capture {

/// Used like a FileReader. A fault ends only the file that has it.
class Timeline {
  public:
    /// Takes what `expand_names` takes, and waits for the first file's header. Throws one line
    /// if a file is missing, unreadable or no capture, or if every file is empty.
    explicit Timeline(const std::vector<std::string> &names);

    bool next(Frame &frame) { return _reader->next(frame); }
    Chunk *lend() { return _reader->lend(); }
    ReadResult refill();
    Bytes reserve() { return _reader->reserve(); }
    RecordLayout record_layout() const { return _reader->record_layout(); }
    void append(Bytes part) { _reader->append(part); }
    std::shared_ptr<const void> share() { return _reader->share(); }
    /// What to wait on after `ReadResult::waiting`. Any `refill` may close it.
    int descriptor() const { return _reader->input().descriptor(); }

    /// Whether `path` is one of the files, by any name, or would be one of them if it existed.
    bool reads(const std::string &path) const;
    /// The files that are left out because they have no bytes.
    const std::vector<ListedFile> &empty_files() const { return _empty_files; }
    /// One line for each file that has ended early.
    const std::vector<std::string> &faults() const { return _faults; }
    Skipped skipped() const;
    /// From 0 to 1, by the files' sizes; none while a pipe leaves the total unknown.
    std::optional<double> progress() const;

  private:
    std::vector<std::string> _names;
    std::vector<ListedFile> _files;
    std::vector<ListedFile> _empty_files;
    size_t _current = 0;
    std::unique_ptr<FileReader> _reader;
    bool _ended = false;
    std::vector<std::string> _faults;
    Skipped _skipped_before; ///< in the files before the current one
};

} // namespace weir::io::capture
