// Keeps unfinished contents on disk, and moves finished ones into the directory.
#pragma once

#include <unordered_map>
#include <vector>

#include "output/files/content_directory.hh"

namespace weir::output {

/// What to do with the next bytes of a content. It is copied as it is into a queue.
struct SpoolCommand {
    enum Kind : uint64_t {
        append,
        commit, ///< the bytes are the last
        discard
    };

    Kind kind;
    uint64_t content; ///< a number that the sender of the commands chooses
    Sha256 digest;    ///< for `commit`
};

/// All contents share one file without a name, so any number of them needs one descriptor. Each
/// has a list of extents in that file, whose unused blocks take no space. One thread uses it.
class Spool {
  public:
    explicit Spool(std::shared_ptr<ContentDirectory> directory)
        : _directory(std::move(directory)) {}

    /// If it throws `std::runtime_error`, this content can no longer be committed.
    void run(const SpoolCommand &command, std::string_view bytes);

  private:
    static constexpr uint64_t extent_size = mebibyte;

    struct Content {
        std::vector<uint64_t> extents; ///< their offsets in the file
        uint64_t size = 0;
        bool has_failed = false;
    };

    void append(Content &content, std::string_view bytes);
    void copy_out(const Content &content, const File &file);
    void write_at(const File &file, uint64_t offset, std::string_view bytes) const;
    void free_blocks(uint64_t extent);
    void erase(uint64_t number);

    std::shared_ptr<ContentDirectory> _directory;
    File _file;
    uint64_t _file_size = 0;
    std::vector<uint64_t> _free_extents;
    std::unordered_map<uint64_t, Content> _contents;
};

} // namespace weir::output
