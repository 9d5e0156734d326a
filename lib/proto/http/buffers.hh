// The parts of a head as the rule buffers of Suricata and of Snort 3, for HTTP/1 and HTTP/2 alike.
#pragma once

#include <fmt/format.h>

#include "proto/http/fields.hh"

namespace weir::proto {

/// Room on the stack for a buffer that is not a slice of the head.
class BufferText {
  public:
    std::string_view view(size_t from = 0) const { return {_bytes.data() + from, size() - from}; }
    size_t size() const { return _bytes.size(); }
    char *begin() { return _bytes.begin(); }
    char *end() { return _bytes.end(); }

    BufferText &operator+=(std::string_view text) {
        _bytes.append(text);
        return *this;
    }
    void push_back(char byte) { _bytes.push_back(byte); }
    void resize(size_t size) { _bytes.resize(size); }

  private:
    fmt::basic_memory_buffer<char, 2048> _bytes;
};

/// Which message of a transaction a buffer is taken from.
enum class HeadOf : uint8_t {
    request,
    response,
    either, ///< the response if there is one
    // As the three above, but `HttpDetail::other_headers` if there are any.
    request_block,
    response_block,
    any_block
};

/// Gives the buffer, or nothing if the message lacks it.
using HeadBuffer = std::function<void(const HttpMessage &, FieldValue &)>;

/// A text field that only rules and expressions read. `keywords` are the spellings of its keyword.
FieldSpec head_buffer(std::string_view name, std::string_view meaning, HeadOf source,
                      Dialect dialect, std::vector<std::string_view> keywords, HeadBuffer give);

/// Gives nothing for empty text.
inline void give_if_any(std::string_view text, FieldValue &out) {
    if (!text.empty())
        out.text(text);
}

/// A buffer that is one part of the head, and is absent if that is empty.
inline HeadBuffer head_part(std::string_view (HttpMessage::*part)() const) {
    return [part](const HttpMessage &message, FieldValue &out) {
        give_if_any((message.*part)(), out);
    };
}

/// The fields are those of an `HttpDetail`, and their events are numbered as in `http_event`.
void add_suricata_buffers(std::vector<FieldSpec> &fields);
void add_snort3_buffers(std::vector<FieldSpec> &fields);
/// Adds those of all three dialects. A field that is in the list already only gets its keywords.
void add_head_buffers(std::vector<FieldSpec> &fields);

} // namespace weir::proto
