// A named set of values that rules look buffers up in, and may add to.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>

namespace weir::detect::rules {

/// All engines share it.
class Dataset {
  public:
    enum class Type : uint8_t { string, md5, sha1, sha256, ipv4, ip };
    /// The memory for the values that rules add, unless the rule has a `memcap`.
    static constexpr uint64_t usual_memory = uint64_t{64} << 20;

    explicit Dataset(Type type) : _type(type) {}

    Type type() const { return _type; }
    void set_memory(uint64_t memory) { _memory = memory; }
    /// Adds the values of a file in Suricata's form. Throws `std::invalid_argument`.
    void load(const std::filesystem::path &path);
    /// Names the file that `save` writes. Throws `std::invalid_argument` if that is something other
    /// than a dataset now, or has no folder.
    void save_to(const std::filesystem::path &path);
    /// Does nothing without `save_to`. Throws as that does, or `std::system_error`.
    void save() const;

    /// The value's reputation, which is 0 unless its file gives one; empty if it is not in the set.
    std::optional<uint16_t> find(std::string_view value) const;
    /// Whether a buffer has the right size to be a value of this type.
    bool fits(std::string_view value) const;
    /// Returns false if the set is full.
    bool add(std::string_view value);
    void remove(std::string_view value);

  private:
    void check_replaceable(const std::filesystem::path &path) const;
    std::string value_of(std::string_view text) const;
    std::string text_of(const std::string &value) const;

    const Type _type;
    std::filesystem::path _path;
    std::atomic<uint64_t> _memory = usual_memory;
    mutable std::shared_mutex _mutex;
    std::unordered_map<std::string, uint16_t> _values;
    uint64_t _used = 0; ///< by the values that rules have added
};

} // namespace weir::detect::rules
