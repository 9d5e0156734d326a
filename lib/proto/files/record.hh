// The events and fields of files.
#pragma once

#include "base/content_store.hh"
#include "weir/file.hh"

namespace weir::proto {

namespace file_event {
enum : uint8_t { file, data };
} // namespace file_event

/// In hexadecimal.
struct FileHashes {
    std::string md5;
    std::string sha1;
    std::string sha256;
};

/// With a `data` event it has only what was known before the file's first byte, and `media_type`.
struct FileRecord final : Transaction {
    std::string name;
    std::string content_type;
    std::optional<FileRange> range;
    std::optional<uint64_t> total_size;
    std::string_view media_type; ///< empty if the file's first byte was not seen

    bool is_final = false; ///< the file is over, so the members below are set
    uint64_t size = 0;
    bool has_gaps = false;
    bool is_joined = false;
    std::optional<FileHashes> hashes;        ///< only a whole file has them
    std::optional<StoreResult> store_result; ///< of a whole file, if there is a store
};

const Schema &file_schema();

} // namespace weir::proto
