#include "detect/rules/cache_file.hh"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "base/file.hh"
#include "detect/rules/replace_file.hh"

namespace weir::detect::rules {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".weir-hsdb";

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool is_ours(const struct stat &status) {
    return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

} // namespace

CacheFile::CacheFile(const fs::path &folder, std::string_view key)
    : _path(folder / (digest(key) += extension)) {
    std::error_code error;
    if (fs::create_directories(folder, error))
        fs::permissions(folder, fs::perms::owner_all, error);
    struct stat status {};
    if (error || stat(folder.c_str(), &status) != 0)
        throw std::system_error(error ? error.value() : errno, std::generic_category(), folder);
    if (!is_ours(status))
        throw std::runtime_error(fmt::format("others may write to {}", folder.string()));
}

// The checksum covers the file's name, so a file that was written for another key is rejected.
std::string CacheFile::checksum(std::string_view bytes) const {
    return digest(digest(bytes) + _path.filename().string());
}

std::string CacheFile::read() const {
    const File file(open(_path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status {};
    if (!file || fstat(file.get(), &status) != 0 || !is_ours(status) || !S_ISREG(status.st_mode))
        return {};
    std::string bytes(status.st_size, '\0');
    const size_t trailer = checksum({}).size();
    if (::read(file.get(), bytes.data(), bytes.size()) != status.st_size || bytes.size() < trailer)
        return {};
    const std::string stated = bytes.substr(bytes.size() - trailer);
    bytes.resize(bytes.size() - trailer);
    if (stated != checksum(bytes))
        return {};
    futimens(file.get(), nullptr);
    return bytes;
}

void CacheFile::write(std::string_view bytes) const {
    // The temporary file has the cache's extension, so `remove_oldest` eventually removes one that
    // a crash left behind.
    replace_file(_path, {bytes, checksum(bytes)});
    remove_oldest();
}

void CacheFile::remove_oldest() const {
    std::error_code gone; // another process may be tidying too
    std::vector<std::pair<fs::file_time_type, fs::path>> files;
    for (const fs::directory_entry &entry : fs::directory_iterator(_path.parent_path()))
        if (entry.path().extension() == extension)
            files.emplace_back(entry.last_write_time(gone), entry.path());
    std::sort(files.rbegin(), files.rend());
    for (size_t at = most_files; at < files.size(); ++at)
        fs::remove(files[at].second, gone);
}

} // namespace weir::detect::rules
