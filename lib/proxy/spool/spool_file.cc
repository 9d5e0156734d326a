#include "proxy/spool/spool_file.hh"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <cstdlib>
#include <system_error>

namespace weir::proxy {
namespace {

constexpr size_t disk_threads = 4;
/// The server and its logs need the disk too, so a twentieth of it stays free, up to this size.
constexpr uint64_t max_reserve = 1024 * mebibyte;
/// A disk that nobody has tried for this long is given another chance.
constexpr Time rate_lifetime = second;

} // namespace

Workers &disk_workers() {
    static Workers workers(disk_threads);
    return workers;
}

SpoolFile::SpoolFile(const std::string &directory, uint64_t capacity)
    : _max_extents(capacity / extent_size) {
    // Not every file system has O_TMPFILE. This file has the mode 0600 for the moment that it is seen.
    std::string path = directory + "/weir-spool-XXXXXX";
    _file = File(mkostemp(path.data(), O_CLOEXEC));
    if (!_file || unlink(path.c_str()) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot spool in " + directory);
}

std::shared_ptr<SpoolFile::Extent> SpoolFile::allocate() {
    const std::lock_guard lock(_mutex);
    std::vector<uint64_t> &spare = _stale.empty() ? _free : _stale;
    if (spare.empty() && _end / extent_size >= _max_extents)
        return nullptr;
    if (spare.empty())
        spare.push_back(std::exchange(_end, _end + extent_size));
    const uint64_t offset = spare.back();
    spare.pop_back();
    ++_used;
    return std::make_shared<Extent>(shared_from_this(), offset);
}

void SpoolFile::free(uint64_t offset) {
    const std::lock_guard lock(_mutex);
    _stale.push_back(offset);
    --_used;
}

/// Punching a hole also spares the disk the bytes that the kernel has not written yet.
void SpoolFile::give_space_back() {
    std::unique_lock lock(_mutex);
    while (!_stale.empty()) {
        const uint64_t offset = _stale.back();
        _stale.pop_back();
        lock.unlock();
        fallocate(_file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(offset), extent_size);
        lock.lock();
        _free.push_back(offset);
    }
    _is_cleaning = false;
}

void SpoolFile::clean() {
    const std::lock_guard lock(_mutex);
    if (_stale.empty() || _is_cleaning)
        return;
    disk_workers().add([self = shared_from_this()] { self->give_space_back(); });
    _is_cleaning = true;
}

bool SpoolFile::has_free_space() const {
    struct statvfs disk {};
    return fstatvfs(_file.get(), &disk) != 0 ||
           disk.f_bavail * disk.f_frsize >=
               std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 20, max_reserve);
}

int SpoolFile::Extent::write(const Slices &bytes) const {
    if (!_file->has_free_space())
        return ENOSPC;
    const std::string text = bytes.text();
    const ssize_t size =
        pwrite(_file->_file.get(), text.data(), text.size(), static_cast<off_t>(_offset));
    return size < 0 ? errno : static_cast<size_t>(size) == extent_size ? 0 : ENOSPC;
}

int SpoolFile::Extent::read(Slices &bytes) const {
    const ssize_t size = pread(_file->_file.get(), Slices::room(extent_size).bytes, extent_size,
                               static_cast<off_t>(_offset));
    if (size != static_cast<ssize_t>(extent_size))
        return size < 0 ? errno : EIO;
    bytes.commit(extent_size);
    return 0;
}

void SpoolFile::note_write(Time duration, Time now) {
    const bool is_fresh = now - _written_at.exchange(now) < rate_lifetime;
    _write_time = is_fresh ? (_write_time * 7 + duration) / 8 : duration;
}

uint64_t SpoolFile::rate(Time now) const {
    return now - _written_at < rate_lifetime ? extent_size * second / std::max<Time>(_write_time, 1)
                                             : UINT64_MAX;
}

} // namespace weir::proxy
