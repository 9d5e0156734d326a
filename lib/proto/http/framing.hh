// What the head of an HTTP message says of the bytes that follow it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::proto {

enum class Coding : uint8_t { gzip, deflate, brotli, zstd, aws_chunked, unknown };

/// The content codings and then the transfer codings of a body, in the order in which they were
/// applied. `chunked` and `identity` are left out.
struct Codings {
    static constexpr size_t limit = 8;

    void add(Coding coding, bool of_transfer);

    std::array<Coding, limit> list{};
    uint8_t count = 0;
    uint8_t content_count = 0;
    bool too_many = false;
};

/// Where receivers disagree, this describes the reading that puts the most bytes into the body.
struct HttpFraming {
    /// Takes one header. It is `regular` if every receiver is sure to see it.
    void add(std::string_view name, std::string_view value, bool regular);
    /// Draws the conclusions that need the whole head.
    void finish(bool is_request, std::string_view version);

    bool declares_body() const { return chunked || length.value_or(0) != 0; }

    std::optional<uint64_t> length; ///< without it or chunks, the body lasts until the stream ends
    Codings codings;
    bool chunked = false;
    bool upgrade = false;
    bool expects_continue = false;

    /// The head breaks the rules for lengths.
    bool malformed = false;
    /// Some receivers ignore the length or the chunks, and read the bytes as they are.
    bool uncertain = false;
    /// Some receivers end the body sooner, and take the rest of it for the next message.
    bool may_end_early = false;
    /// Receivers disagree on where the head itself ends.
    bool ambiguous = false;

  private:
    void add_lengths(std::string_view list, bool regular);
    void add_codings(std::string_view list, bool of_transfer);

    bool _unreadable_length = false;
    bool _uncertain_length = false;
    bool _uncertain_chunks = false;
    bool _saw_transfer_encoding = false;
    bool _aws_chunked = false;
};

} // namespace weir::proto
