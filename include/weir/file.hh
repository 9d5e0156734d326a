// How a parser describes a file that it has found. docs/files.md says what becomes of it.
#pragma once

#include <optional>
#include <string>

#include "weir/schema.hh"

namespace weir::proto {

/// The offsets of the first and the last byte of a part of a file.
struct FileRange {
    uint64_t start = 0;
    uint64_t end = 0;

    uint64_t size() const { return end - start + 1; }
};

/// What is known of a file before its first byte. The texts may hold any bytes.
struct FileInfo {
    /// Post data is what a client submits to an application, such as a login. It may hold
    /// passwords, so it counts as a file only for those who ask for it.
    enum class Kind : uint8_t { file, post_data, post_data_if_text };

    Kind kind = Kind::file;
    Direction direction = to_server; ///< in which its bytes are sent
    std::string name;
    std::string content_type; ///< as the sender declares it
    std::optional<uint64_t> tx_id;
    /// The message that carries it, as far as that is known yet, for rules that read both. It may be
    /// null, and is borrowed for the call of `ParserContext::open_file`.
    const Transaction *carrier = nullptr;

    /// Given if only this part of the file is sent. Offsets of chunks then count from its start.
    std::optional<FileRange> range;
    std::optional<uint64_t> total_size; ///< of the whole file
    /// Parts that two hosts exchange are joined if they agree in `resource`, `version`, `name`,
    /// `content_type` and `total_size`. A part without a `resource` or a `total_size` is never
    /// joined.
    std::string resource;
    std::string version; ///< changes whenever the content does; empty if the sender gives none
    /// The receiver has refused a part that was sent earlier with this description. No file opens,
    /// and the parts that wait to be joined are dropped.
    bool is_refused = false;
};

struct FileEnd {
    /// Whether the sender's last byte was reached. Gaps on the way do not matter here.
    bool is_complete = false;
    uint64_t gap = 0;      ///< bytes that were lost after the last chunk
    bool has_loss = false; ///< bytes were lost there, even if it is not known how many
    /// The message that carried the file, for the file's record. It is null or in the arena.
    Transaction *carrier = nullptr;
    /// The file's name, if that was not yet known when it was opened. It is borrowed for the call.
    std::string_view name{};
};

} // namespace weir::proto
