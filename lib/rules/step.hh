// The options of a rule that read the payload. They run in order, and share a cursor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

namespace weir::rules {

enum class Buffer : uint8_t {
    raw,
    file,
    client_body,
    base64,
    // The parts of an HTTP head
    uri,
    raw_uri,
    header,
    raw_header,
    cookie,
    raw_cookie,
    method,
    status_code,
    status_message
};
constexpr size_t buffer_count = static_cast<size_t>(Buffer::status_message) + 1;
constexpr bool is_in_head(Buffer buffer) {
    return buffer >= Buffer::uri;
}
constexpr bool is_http(Buffer buffer) {
    return is_in_head(buffer) || buffer == Buffer::client_body;
}

constexpr size_t max_steps = 256;
constexpr size_t max_variables = 8;

/// A constant, or a variable that an earlier step has read.
struct Operand {
    int64_t constant = 0;
    std::optional<uint8_t> variable;
};

/// Inclusive.
struct Interval {
    int64_t low = 0;
    int64_t high = INT64_MAX;

    bool has(int64_t value) const { return low <= value && value <= high; }
};

struct Content {
    std::string bytes; ///< in lower case if `nocase`
    bool nocase = false;
    bool only = false;           ///< `fast_pattern:only`: anywhere, and the cursor stays
    Operand start;               ///< `offset` or `distance`
    std::optional<Operand> span; ///< `depth` or `within`
};

class Regex;
struct Pcre {
    std::shared_ptr<const Regex> regex;
};

/// Where a number stands in a buffer, and how it is written.
struct Field {
    uint8_t size = 0;
    Operand offset;
    bool little_endian = false;
    std::optional<uint8_t> base; ///< if it is text; with 0, its prefix says, as in C
    uint32_t mask = 0;
};

struct ByteTest {
    enum class Relation : uint8_t { less, at_most, equal, at_least, greater, shares_bits, differs };
    Field field;
    Relation relation = Relation::equal;
    Operand value;
};

struct ByteJump {
    enum class From : uint8_t { field, beginning, end };
    Field field;
    uint32_t multiplier = 1;
    uint8_t align = 1;
    From from = From::field;
    Operand post_offset;
};

/// `byte_extract`, which multiplies, and `byte_math`.
struct ByteExtract {
    Field field;
    char operation = '*'; ///< `+ - * /`, or `<` and `>` for shifts
    Operand operand{1, {}};
    uint8_t align = 1;
    uint8_t variable = 0;
    bool moves_cursor = true;
};

struct IsDataAt {
    Operand offset;
};

/// `dsize` and `urilen`.
struct Length {
    Interval allowed;
};

struct Base64Decode {
    uint32_t size = 0; ///< 0 is up to the end of the line
    uint32_t offset = 0;
};

/// `file_data`, `pkt_data` and `base64_data` put the cursor at the start of their buffer.
struct Rewind {};

struct Step {
    std::variant<Content, Pcre, ByteTest, ByteJump, ByteExtract, IsDataAt, Length, Base64Decode,
                 Rewind>
        test;
    Buffer buffer = Buffer::raw;
    bool relative = false;
    bool negated = false;
    bool retries = false; ///< if a later step fails, its next occurrence may do better

    const Content *content() const { return std::get_if<Content>(&test); }
};

} // namespace weir::rules
