// What the cache knows of a server's files: attributes, rights, names and data.
#pragma once

#include "proxy/core/lru_map.hh"
#include "proxy/nfs/messages.hh"

namespace weir::proxy::nfs {

/// The bits of ACCESS that the server has been asked about, and those that it has granted.
struct Rights {
    static constexpr uint32_t read = 1;

    void learn(uint32_t asked, uint32_t answer) {
        known |= asked;
        granted = (granted & ~asked) | (answer & asked);
    }

    uint32_t known = 0;
    uint32_t granted = 0;
};

/// What the server has let one credential do with one file. Having a grant at all means that the
/// credential may see the file's attributes.
struct Grant {
    Rights rights;
    bool has_read = false;
    bool has_searched = false;
    bool has_written = false;
    bool has_created = false;
};

struct FileState {
    Attributes attributes;
    /// When the server last gave them, and the cache's epoch then.
    Time confirmed_at = 0;
    uint64_t epoch = 0;
    /// The file's data or names, and its grants, are filed under these numbers. So a new number
    /// forgets them all at once.
    uint64_t content = 0;
    uint64_t protection = 0;
    /// The verifier of the last write, if no write to the file waits for a COMMIT.
    std::string stable_verifier;
    bool is_stable = false;
};

class Tables {
  public:
    explicit Tables(size_t capacity)
        : files(capacity / 8), _grants(capacity / 8), _rights(capacity / 32),
          _names(capacity / 8 - capacity / 32), _blocks(capacity / 8 * 5) {}

    uint64_t new_number() { return ++_last_number; }

    /// A pointer or a reference is valid until the next grant is made.
    Grant *find_grant(const FileState &file, const Call &call);
    Grant &grant(const FileState &file, const Call &call);
    /// The rights that the caller has on the files that it has made with this mode, owner and group.
    Rights &creator_rights(const FileState &file, const Call &call);

    const std::string *find_name(const FileState &folder, std::string_view name);
    void put_name(const FileState &folder, std::string_view name, std::string_view handle);
    void erase_name(const FileState &folder, std::string_view name);

    /// Empty unless all of the bytes are known.
    std::optional<std::string> read(const FileState &file, uint64_t offset, uint64_t size);
    void write(const FileState &file, uint64_t offset, std::string_view bytes);

    size_t memory() const;

    LruMap<FileState> files;

  private:
    /// The one range of bytes that is known within an aligned block of a file.
    struct Extent {
        size_t start = 0;
        std::string bytes;
    };

    LruMap<Grant> _grants;
    LruMap<Rights> _rights;
    LruMap<std::string> _names;
    LruMap<Extent> _blocks;
    uint64_t _last_number = 0;
};

} // namespace weir::proxy::nfs
