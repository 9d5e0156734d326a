// The options of a rule that read the payload. They run in order, and share a cursor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/interval_set.hh"

namespace weir::detect::rules {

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
constexpr bool is_in_request_line(Buffer buffer) {
    return buffer == Buffer::uri || buffer == Buffer::raw_uri || buffer == Buffer::method;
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
    /// The base, if the number is written as text. With 0, its prefix gives the base, as in C.
    std::optional<uint8_t> base;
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
    Interval<int64_t> allowed{0, INT64_MAX};
};

struct Base64Decode {
    uint32_t size = 0; ///< 0 is up to the end of the line
    uint32_t offset = 0;
    /// The last bytes of a literal that the later steps need, as `link_steps` finds it. The mask has
    /// the bits that count, and is 0 if there is no such literal.
    uint64_t literal = 0, literal_mask = 0;
};

/// `file_data`, `pkt_data` and `base64_data` put the cursor at the start of their buffer.
struct Rewind {};

/// How much may be taken for granted about buffers that are still growing. Each value includes
/// those before it.
enum class Assumption : uint8_t {
    none,
    greedy,     ///< a `pcre` has matched, although more bytes could make its match longer
    end_anchor, ///< the buffer ends right behind a match, as `$` or `isdataat:!1,relative` asks
    complete    ///< no more bytes follow
};

/// A literal without which a search finds nothing, so that the search can sleep until a scan
/// reports the literal.
struct Trigger {
    std::string bytes; ///< empty if the search has no such literal
    bool nocase = false;
};

struct Step {
    std::variant<Content, Pcre, ByteTest, ByteJump, ByteExtract, IsDataAt, Length, Base64Decode,
                 Rewind>
        test;
    Buffer buffer = Buffer::raw;
    bool relative = false;
    bool negated = false;

    // `link_steps` works out the rest.
    bool is_implied = false;     ///< a content that a `pcre` needs, and that the rule does not name
    bool follows_cursor = false; ///< it counts from the cursor, and not from its buffer's start
    bool sets_cursor = false;
    bool cursor_is_read = false;     ///< a later step reads the cursor as this step leaves it
    bool variables_are_read = false; ///< by this step or a later one
    bool repeats = false;            ///< an earlier step may lead to it many times
    /// If a later step fails, the search for another occurrence resumes at least this many bytes
    /// further on. With 0, no other occurrence is tried.
    uint16_t retry_distance = 0;
    /// The weakest assumption under which this step takes its buffer for complete.
    Assumption decided_by = Assumption::complete;
    Trigger trigger{};

    const Content *content() const { return std::get_if<Content>(&test); }
    const Regex *regex() const {
        const Pcre *pcre = std::get_if<Pcre>(&test);
        return pcre ? pcre->regex.get() : nullptr;
    }
};

/// Steps that depend on each other, through the cursor, a variable or `base64_decode`. A rule
/// matches if each of its chains does, wherever they lie in the message.
struct Chain {
    /// Whether, and from where, the chain must be followed through a long message before the rule's
    /// fast pattern has occurred.
    enum class Tracking : uint8_t {
        none,       ///< all that it needs is still in the window when the fast pattern occurs
        triggered,  ///< from the first occurrence of its first step's trigger
        from_start, ///< from the message's start, near which it is decided
        costly      ///< it starts with a `pcre` that has to read every byte
    };

    std::vector<uint16_t> steps; ///< positions in `Rule::steps`
    Tracking tracking = Tracking::none;
    bool reads_body = false;
    std::optional<size_t> fast; ///< the position in `steps` of the fast pattern's content
    /// The positions in `steps` from just behind `base64_decode` to just behind its last reader.
    size_t base64_begin = 0, base64_end = 0;

    bool needs_base64(size_t index) const { return base64_begin <= index && index < base64_end; }
};

} // namespace weir::detect::rules
