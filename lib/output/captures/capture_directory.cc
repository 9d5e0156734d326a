#include "output/captures/capture_directory.hh"

#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "output/sink/capture_sink.hh"
#include "output/sink/folders.hh"

namespace weir::output {
namespace {

/// Returns false, with `errno` set, unless all the bytes were written.
bool write_whole(const File &file, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR)
            return false;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

} // namespace

CaptureDirectory::CaptureDirectory(std::string path, uint64_t cap, FaultHandler warn)
    : _path(std::move(path)), _cap(cap), _warn(std::move(warn)) {
    check_folder_is_writable(_path);
    count();
}

std::string CaptureDirectory::free_name(Time start, uint64_t flow_id) const {
    const std::string plain = fmt::format("{}-{}", start / second, flow_id);
    std::string name = plain;
    const std::lock_guard lock(_names_mutex);
    for (unsigned number = 1; _taken_names.count(name) != 0; ++number)
        name = fmt::format("{}c{}", plain, number);
    return name;
}

bool CaptureDirectory::reserve(uint64_t bytes) {
    uint64_t used = _used;
    while (bytes <= _cap - std::min(_cap, used))
        if (_used.compare_exchange_weak(used, used + bytes))
            return true;
    if (!_has_warned.exchange(true))
        _warn(fmt::format("{} has reached its DISK cap of {} bytes; packets that do not fit are "
                          "not saved",
                          _path, _cap));
    return false;
}

void CaptureDirectory::count() {
    const uint64_t before = _used;
    uint64_t bytes = 0;
    std::set<std::string> names;
    std::error_code error;
    for (const auto &file : std::filesystem::directory_iterator(_path, error)) {
        struct stat status {};
        if (lstat(file.path().c_str(), &status) == 0)
            bytes += status.st_size + file_overhead;
        names.insert(file.path().stem());
    }
    if (error && error != std::errc::no_such_file_or_directory)
        throw std::system_error(error, "cannot read " + _path);
    _used += bytes - before;
    _has_warned = false;
    const std::lock_guard lock(_names_mutex);
    _taken_names.swap(names);
}

void CaptureDirectory::start() {
    const std::lock_guard lock(_start_mutex);
    if (!_directory)
        _directory = open_private_folder(_path);
}

// A file that was moved away during a live run is made again, with a header of its own.
void CaptureDirectory::append(const std::string &name, uint16_t link, std::string_view records) {
    start();
    const File file(openat(_directory.get(), (name + ".pcap").c_str(),
                           O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                           private_file_mode));
    const off_t size = file ? lseek(file.get(), 0, SEEK_END) : -1;
    if (size < 0)
        throw file_error("create", path_of(name));
    if ((size != 0 || write_whole(file, pcap_header(link))) && write_whole(file, records))
        return;
    const int cause = errno;
    if (ftruncate(file.get(), size) == 0)
        errno = cause;
    throw file_error("write to", path_of(name));
}

} // namespace weir::output
