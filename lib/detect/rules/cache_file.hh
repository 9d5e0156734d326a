// A cache file for data that is costly to compute, and unsafe to load if another user could have
// written it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::detect::rules {

class CacheFile {
  public:
    /// How many files a folder keeps. The least recently used are removed first.
    static constexpr size_t most_files = 8;

    /// Makes the folder. Throws `std::runtime_error` if it cannot, or if others may write to it.
    CacheFile(const std::filesystem::path &folder, std::string_view key);

    /// Returns nothing if the file is missing or damaged, or if another user owns it or may write
    /// to it.
    std::string read() const;
    /// Replaces the file atomically. Throws `std::runtime_error`.
    void write(std::string_view bytes) const;

  private:
    std::string checksum(std::string_view bytes) const;
    void remove_oldest() const;

    std::filesystem::path _path;
};

} // namespace weir::detect::rules
