// The options of a rule that read the payload. They run in order, and share a cursor.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/interval_set.hh"
#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

/// The values after the last of these are the numbers of a `BufferTable`. Such a buffer is a *field*:
/// it is short, and arrives whole.
enum class Buffer : uint16_t {
    raw,
    file, ///< Snort 2's `file_data`, which is the raw message where there is no file
    client_body,
    sent_file,   ///< a response's body or another file, and nothing where there is none
    transformed, ///< a body after the transforms of `Rule::body_transforms`
    base64
};
constexpr size_t stream_buffer_count = static_cast<size_t>(Buffer::base64) + 1;
constexpr bool is_field(Buffer buffer) {
    return buffer > Buffer::base64;
}
constexpr bool is_body(Buffer buffer) {
    return buffer >= Buffer::file && buffer <= Buffer::transformed;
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
    enum class Order : uint8_t { big_endian, little_endian, of_dcerpc };

    Operand size;
    Operand offset;
    Order order = Order::big_endian;
    /// The base, if the number is written as text. With 0, its prefix gives the base, as in C.
    std::optional<uint8_t> base;
    uint64_t mask = 0;
    /// Numbers have 64 bits in Suricata, and wrap around at 32 bits in Snort.
    bool is_wide = false;
    bool takes_all_digits = false; ///< as a text of size 0 does in Suricata

    int64_t max_size() const { return is_wide ? (base ? 23 : 8) : (base ? 10 : 4); }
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
    bool stops_at_start =
        false; ///< a jump to before the buffer leads to its start, and does not fail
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
    /// A relative offset counts from 1 in Suricata, and from 0 in Snort.
    bool counts_from_one = false;
};

class Dataset;
/// `dataset`, `datarep` and the lists of file hashes. The step is negated if it holds for a value
/// that is not in the set.
struct Lookup {
    enum class Change : uint8_t { none, add, remove };

    std::shared_ptr<Dataset> set;
    Change change = Change::none; ///< what becomes of the value if the whole rule matches
    Comparison reputation{};
};

/// `dsize`, `bsize`, `urilen` and their like.
struct Length {
    Interval<int64_t> allowed{0, INT64_MAX};
};

struct Base64Decode {
    uint32_t size = 0; ///< 0 is up to the end of the line
    uint32_t offset = 0;
    bool is_strict =
        false; ///< the text ends at the first byte that is not of base64, as in Suricata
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
                 Rewind, Lookup>
        test;
    Buffer buffer = Buffer::raw;
    bool relative = false;
    bool negated = false;
    /// The option names its own buffer, as `content:"x"; http_uri;` does.
    bool names_buffer = false;
    /// It is tried on a buffer that exists and has no bytes, and at the very end of one.
    bool reads_empty = false;
    /// It is a negated content that holds even if its window or its packet is empty, as in Snort 3.
    bool holds_without_bytes = false;
    bool is_in_request_line = false;
    /// How much a literal in its buffer says, from 0 for a buffer with few values to 2 for a URI.
    uint8_t selectivity = 1;
    /// In a buffer with several values, the steps with the same number above 0 read the same value.
    uint16_t value_group = 0;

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
    std::optional<Buffer> list; ///< it is tried on each value of this buffer
    std::optional<size_t> fast; ///< the position in `steps` of the fast pattern's content
    /// The positions in `steps` from just behind `base64_decode` to just behind its last reader.
    size_t base64_begin = 0, base64_end = 0;

    bool needs_base64(size_t index) const { return base64_begin <= index && index < base64_end; }
};

} // namespace weir::detect::rules
