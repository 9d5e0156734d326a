// Turns the names that a user gave into the files to read, in order.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir::io::capture {

struct ListedFile {
    std::string path;
    dev_t device;
    ino_t inode;
    std::optional<uint64_t> size; ///< none for a pipe, which can be read only once

    /// Follows links. `-` is standard input.
    static std::optional<ListedFile> find(const std::string &path);
    bool same_as(const ListedFile &other) const {
        return device == other.device && inode == other.inode;
    }
};

/// Whether `name` exists, or is a glob with a match.
bool names_something(const std::string &name);
/// Whether a regular file with this name starts as a capture does.
bool is_capture(const std::string &path);

/// A name is a file, `-`, a directory or, if nothing has that very name, a glob. Directories give
/// their visible regular files. Throws if a name gives nothing.
std::vector<ListedFile> expand_names(const std::vector<std::string> &names);

/// Whether `name`, as a directory or a glob, would give a file that was made at `path`.
bool would_expand_to(const std::string &name, const std::string &path);

/// Sorts one or more files by the time of the first packet, unless there is a pipe to read. Takes
/// out and returns the empty ones, which rotation leaves behind. Throws if another regular file is
/// not a capture, or if all are empty.
std::vector<ListedFile> check_and_sort(std::vector<ListedFile> &files);

} // namespace weir::io::capture
