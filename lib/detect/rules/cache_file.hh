// A file of bytes that are costly to make, and unsafe to use if anyone else could have made them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::detect::rules {

class CacheFile {
  public:
    /// How many files a folder keeps. The longest unused go first.
    static constexpr size_t most_files = 8;

    /// Makes the folder. Throws `std::runtime_error` if it cannot, or if others may write to it.
    CacheFile(const std::filesystem::path &folder, std::string_view key);

    /// Empty if the file is missing, damaged, or open to others.
    std::string read() const;
    /// Readers see all of it or none. Throws `std::runtime_error`.
    void write(std::string_view bytes) const;

  private:
    std::string checksum(std::string_view bytes) const;
    void remove_oldest() const;

    std::filesystem::path _path;
};

} // namespace weir::detect::rules
