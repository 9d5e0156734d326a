#include "output/sink/output_file.hh"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

#include "output/sink/own_mark.hh"
#include "output/sink/renaming.hh"

namespace weir::output {
namespace {

namespace fs = std::filesystem;

/// The first bytes of a file; none if it cannot be read.
std::optional<std::string> start_of(const std::string &path) {
    const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    std::array<char, 512> block;
    const ssize_t size = read(file.get(), block.data(), block.size());
    return size < 0 ? std::nullopt : std::optional(std::string(block.data(), size));
}

std::string folder_of(const std::string &path) {
    return fs::path(resolved_path(path)).parent_path();
}

bool try_lock(const File &file, int operation) {
    return flock(file.get(), operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

} // namespace

std::string resolved_path(const std::string &path) {
    constexpr int max_links = 40;
    std::error_code ignored;
    fs::path resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    for (int i = 0; i < max_links && fs::is_symlink(resolved, ignored); ++i)
        resolved = fs::weakly_canonical(
            resolved.parent_path() / fs::read_symlink(resolved, ignored), ignored);
    return resolved.empty() ? path : resolved.native();
}

void check_folder(const std::string &folder, const std::string &name) {
    if (faccessat(AT_FDCWD, (folder + "/.").c_str(), W_OK | X_OK, AT_EACCESS) != 0)
        throw file_error("write to", name);
}

File open_again(const File &file, int flags) {
    return File(open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), flags | O_CLOEXEC));
}

// Waits while another run holds an exclusive lock to repair the file, but gives up in time, since
// the lock may be another program's.
void announce_writer(const File &file) {
    using namespace std::chrono_literals;
    for (auto pause = 100us; !try_lock(file, LOCK_SH) && pause < 500ms; pause *= 2)
        std::this_thread::sleep_for(pause);
}

size_t write_fully(const File &file, std::string_view bytes) {
    size_t written = 0;
    while (written < bytes.size()) {
        const ssize_t count = write(file.get(), bytes.data() + written, bytes.size() - written);
        if (count >= 0)
            written += count;
        else if (errno != EINTR)
            break;
    }
    return written;
}

OutputFile::OutputFile(std::string path, const FileKind &kind, bool append, FaultHandler notify)
    : _path(std::move(path)), _kind(&kind), _append(append), _notify(std::move(notify)) {
    if (faccessat(AT_FDCWD, _path.c_str(), W_OK, AT_EACCESS) != 0) {
        if (errno != ENOENT || _path.empty())
            throw file_error("write to", _path);
        const fs::path folder = fs::path(_path).parent_path();
        std::error_code ignored;
        check_folder(fs::is_symlink(_path, ignored) ? folder_of(_path)
                     : folder.empty()               ? "."
                                                    : folder.native(),
                     _path);
        return;
    }
    if (!_append)
        refuse_if_in_use(File(::open(_path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    if (!has_other_format())
        return;
    if (!_append)
        check_renaming(_path);
    else if (_kind != &log_kind || start_of(_path)->find('\0') != std::string::npos)
        throw std::runtime_error(
            fmt::format("{} is no {}, so nothing can be appended to it", _path, _kind->name));
}

bool OutputFile::has_other_format() const {
    const std::optional<std::string> start = start_of(_path);
    if (start && start->empty())
        return false;
    if (start && !_kind->recognizes(*start))
        return true;
    // Other programs also write logs and IPFIX files, which are the kinds that can be appended to.
    // So only Weir's mark (own_mark.hh) shows that such a file is its own.
    if (start)
        return !_append && _kind->repair &&
               !is_marked_as_own(File(::open(_path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    // What cannot be read may hold anything, though appending to it loses nothing.
    struct stat status {};
    return !_append && stat(_path.c_str(), &status) == 0 && status.st_size != 0;
}

// Writers hold shared locks. An exclusive one is that of another program, such as flock(1).
void OutputFile::refuse_if_in_use(const File &file) const {
    if (!try_lock(file, LOCK_EX) && try_lock(file, LOCK_SH))
        throw std::runtime_error(_path + " is being written by a running Weir");
}

void OutputFile::move_other_kind_aside() const {
    refuse_if_in_use(File(::open(_path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    if (!has_other_format())
        return;
    const std::string old_path = resolved_path(_path);
    std::string backup;
    std::error_code ignored;
    for (unsigned number = 1; backup.empty() || fs::exists(fs::symlink_status(backup, ignored));
         ++number)
        backup = fmt::format("{}.~{}~", old_path, number);
    if (rename(old_path.c_str(), backup.c_str()) != 0)
        throw file_error("rename", _path);
    _notify(fmt::format("{} is not known to be Weir's own {}, so it is kept as {}", _path,
                        _kind->name, backup));
}

// A FIFO that has taken the file's place must not make this wait for a reader.
File OutputFile::create(const char *action) const {
    File file(::open(_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC,
                     private_file_mode));
    if (!file)
        throw file_error(action, _path);
    return file;
}

File OutputFile::open() const {
    if (!_append)
        move_other_kind_aside();
    File file = create("write to");
    if (!_append) {
        refuse_if_in_use(file);
        if (ftruncate(file.get(), 0) != 0)
            throw file_error("write to", _path);
    } else if (_kind->repair && flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
        // Repair only under an exclusive lock. If the file had another writer, its last record
        // might still be growing.
        if (const off_t size = lseek(file.get(), 0, SEEK_END); size > 0)
            _kind->repair(file, open_again(file, O_RDONLY), size);
    }
    announce_writer(file);
    return file;
}

File OutputFile::reopen() const {
    File file = create("reopen");
    announce_writer(file);
    return file;
}

OutputFile::Replacement::Replacement(const OutputFile &target)
    : _target(target), _final_path(resolved_path(target._path)),
      _temporary_path(folder_of(_final_path) + "/.weir-XXXXXX"),
      _file(mkostemp(_temporary_path.data(), O_CLOEXEC)) {
    if (!_file)
        throw file_error("write to", _target._path);
}

OutputFile::Replacement::~Replacement() {
    if (!_temporary_path.empty())
        unlink(_temporary_path.c_str());
}

void OutputFile::Replacement::write(std::string_view bytes) {
    if (write_fully(_file, bytes) != bytes.size())
        throw file_error("write to", _target._path);
}

void OutputFile::Replacement::commit() {
    // Whoever was allowed to read the old file may read the new one.
    if (struct stat old{};
        stat(_final_path.c_str(), &old) == 0 && fchown(_file.get(), old.st_uid, old.st_gid) == 0)
        fchmod(_file.get(), old.st_mode & ACCESSPERMS);
    if (fsync(_file.get()) != 0 || rename(_temporary_path.c_str(), _final_path.c_str()) != 0)
        throw file_error("write to", _target._path);
    _temporary_path.clear();
}

} // namespace weir::output
