// The names are those of Suricata's `fileinfo` record, where that has the field.
#include "proto/files/record.hh"

namespace weir::proto {
namespace {

/// A field that is known once the file is over.
template <typename Get>
FieldSpec final_field(std::string_view name, std::string_view meaning, Get get) {
    return field<FileRecord>(name, meaning, [get](const FileRecord &file) {
        return file.is_final ? std::optional(std::invoke(get, file)) : std::nullopt;
    });
}

FieldSpec hash_field(std::string_view name, std::string_view meaning,
                     std::string FileHashes::*hash) {
    return field<FileRecord>(name, meaning, [hash](const FileRecord &file) {
        return file.hashes ? std::optional<std::string_view>(*file.hashes.*hash) : std::nullopt;
    });
}

FieldSpec range_field(std::string_view name, std::string_view meaning,
                      uint64_t FileRange::*offset) {
    return field<FileRecord>(name, meaning, [offset](const FileRecord &file) {
        return file.range ? std::optional(*file.range.*offset) : std::nullopt;
    });
}

std::string_view state_of_file(const FileRecord &file) {
    return file.hashes ? "CLOSED" : "TRUNCATED";
}

std::string_view store_error_of(const FileRecord &file) {
    static constexpr std::string_view names[] = {"", "disk_cap", "file_cap", "queue_full",
                                                 "write_failed"};
    return names[static_cast<size_t>(file.store_result.value_or(StoreResult::stored))];
}

std::vector<FieldSpec> file_fields() {
    return {
        field<FileRecord>("filename", "The name that the sender gives it, or else its URL's path.",
                          &FileRecord::name)
            .logged_if_empty(),
        field<FileRecord>("mimetype", "The type that its first bytes show, such as `image/png`.",
                          &FileRecord::media_type),
        field<FileRecord>("content_type", "The type that the sender declares, without parameters.",
                          &FileRecord::content_type),
        final_field("gaps", "Whether some of its bytes were never seen.", &FileRecord::has_gaps)
            .logged_if_empty(),
        final_field("state", "`CLOSED` for a whole file, and `TRUNCATED` for anything less.",
                    state_of_file),
        hash_field("md5", "The MD5 of a whole file.", &FileHashes::md5),
        hash_field("sha1", "The SHA-1 of a whole file.", &FileHashes::sha1),
        hash_field("sha256", "The SHA-256 of a whole file.", &FileHashes::sha256),
        final_field("stored", "Whether the directory has its content.",
                    [](const FileRecord &file) { return file.store_result == StoreResult::stored; })
            .logged_if_empty(),
        final_field("store_error",
                    "Why a whole file was not stored: `disk_cap`, `file_cap`, `queue_full` or "
                    "`write_failed`.",
                    store_error_of),
        final_field("size", "The number of its bytes, with those that were lost in gaps.",
                    &FileRecord::size),
        range_field("start", "For a range, the offset of its first byte in the file.",
                    &FileRange::start),
        range_field("end", "For a range, the offset of its last byte in the file.",
                    &FileRange::end),
        field<FileRecord>("total_size", "For a range, the size of the whole file.",
                          &FileRecord::total_size),
        final_field("joined", "Whether it was put together from several ranges.",
                    &FileRecord::is_joined),
        field<FileRecord>("tx_id", "The number of the transaction that carried it.",
                          &FileRecord::tx_id),
    };
}

} // namespace

const Schema &file_schema() {
    static const Schema schema{
        "fileinfo",
        "The files that protocols carry, from `ExtractFiles`.",
        {{"file", "A file or a range of one is over, or ranges have been joined into a file."},
         {"data", "A piece of a file. Each file, and each range, is a stream.", EventSpec::stream,
          true}},
        file_fields(),
        file_event::file};
    return schema;
}

} // namespace weir::proto
