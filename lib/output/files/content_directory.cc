#include "output/files/content_directory.hh"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/ascii.hh"
#include "base/hex.hh"
#include "output/sink/folders.hh"
#include "output/sink/output_file.hh"

namespace weir::output {
namespace {

std::optional<Sha256> digest_in_name(std::string_view name) {
    Sha256 digest{};
    if (name.size() != 2 * digest.size())
        return std::nullopt;
    for (size_t at = 0; at < name.size(); ++at) {
        const std::optional<unsigned> value = ascii::hex_value(name[at]);
        if (!value || ascii::is_upper(name[at]))
            return std::nullopt;
        digest[at / 2] = digest[at / 2] << 4 | *value;
    }
    return digest;
}

} // namespace

ContentDirectory::ContentDirectory(std::string path, DirectoryLimits limits, FaultHandler warn)
    : _path(std::move(path)), _limits(limits), _warn(std::move(warn)) {
    check_folder_is_writable(_path);
    count();
}

bool ContentDirectory::reserve(uint64_t space) {
    uint64_t used = _used;
    while (space <= _limits.bytes - std::min(_limits.bytes, used))
        if (_used.compare_exchange_weak(used, used + space))
            return true;
    return false;
}

bool ContentDirectory::has(const Sha256 &digest) const {
    const std::lock_guard lock(_mutex);
    return _contents.count(digest) != 0;
}

StoreResult ContentDirectory::admit(const Sha256 &digest, uint64_t space) {
    const std::lock_guard lock(_mutex);
    if (_contents.count(digest) != 0) {
        release(space);
    } else if (_contents.size() + _other_files < _limits.files) {
        _contents[digest] = {space, false};
        _listed_space += space;
    } else {
        return StoreResult::file_cap;
    }
    return StoreResult::stored;
}

void ContentDirectory::withdraw(const Sha256 &digest) {
    const std::lock_guard lock(_mutex);
    const auto found = _contents.find(digest);
    if (found == _contents.end() || found->second.is_written)
        return;
    release(found->second.space);
    _listed_space -= found->second.space;
    _contents.erase(found);
}

void ContentDirectory::note_refusal(StoreResult reason) {
    const unsigned bit = 1U << static_cast<unsigned>(reason);
    if ((_warned.fetch_or(bit) & bit) != 0)
        return;
    constexpr const char *effect = "files that do not fit are logged but not stored";
    if (reason == StoreResult::disk_cap)
        _warn(fmt::format("{} has reached its DISK cap of {} bytes; {}", _path, _limits.bytes,
                          effect));
    else if (reason == StoreResult::file_cap)
        _warn(fmt::format("{} has reached its CAPACITY of {} files; {}", _path, _limits.files,
                          effect));
    else if (reason == StoreResult::queue_full)
        _warn(fmt::format("the disk of {} does not keep up; {}", _path, effect));
}

void ContentDirectory::count() {
    const std::lock_guard alone(_disk_mutex);
    std::map<Sha256, Entry> found;
    uint64_t space = 0;
    uint64_t others = 0;
    std::error_code error;
    for (const auto &file : std::filesystem::directory_iterator(_path, error)) {
        struct stat status {};
        if (lstat(file.path().c_str(), &status) != 0)
            continue;
        const std::optional<Sha256> digest = digest_in_name(file.path().filename().native());
        space += space_for(status.st_size);
        if (digest && S_ISREG(status.st_mode))
            found[*digest] = {space_for(status.st_size), true};
        else
            ++others;
    }
    if (error && error != std::errc::no_such_file_or_directory)
        throw std::system_error(error, "cannot read " + _path);

    const std::lock_guard lock(_mutex);
    for (const auto &[digest, entry] : _contents)
        if (!entry.is_written && found.emplace(digest, entry).second)
            space += entry.space;
    _contents.swap(found);
    _used += space - std::exchange(_listed_space, space);
    _other_files = others;
    _warned = 0;
}

void ContentDirectory::start() {
    const std::lock_guard lock(_start_mutex);
    if (!_directory)
        _directory = open_private_folder(_path);
}

File ContentDirectory::make_temporary() {
    start();
    File file(openat(_directory.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, private_file_mode));
    if (!file)
        throw file_error("create a temporary file (O_TMPFILE) in", _path);
    return file;
}

void ContentDirectory::store(const Sha256 &digest, uint64_t size,
                             const std::function<void(const File &)> &write) {
    start();
    const std::shared_lock adding(_disk_mutex);
    const std::string name = hex_of({digest.data(), digest.size()});
    struct stat status {};
    if (fstatat(_directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        const File file = make_temporary();
        write(file);
        // Linking the descriptor itself would need a capability. Another process may have stored
        // the same content meanwhile.
        const std::string source = fmt::format("/proc/self/fd/{}", file.get());
        if (linkat(AT_FDCWD, source.c_str(), _directory.get(), name.c_str(), AT_SYMLINK_FOLLOW) !=
                0 &&
            errno != EEXIST)
            throw file_error("create", _path + "/" + name);
    } else if (!S_ISREG(status.st_mode) || static_cast<uint64_t>(status.st_size) != size) {
        throw std::runtime_error(
            fmt::format("{}/{} is not the content that has this hash; remove it", _path, name));
    }
    const std::lock_guard lock(_mutex);
    if (const auto found = _contents.find(digest); found != _contents.end())
        found->second.is_written = true;
}

} // namespace weir::output
