// Divides one direction of a text protocol into lines.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/ascii.hh"

namespace weir::proto {

struct TextLine {
    std::string_view text; ///< without its line break
    bool is_truncated;
    bool ends_in_crlf;
};

/// A line is copied only if it arrives in pieces.
class LineReader {
  public:
    static constexpr size_t longest_line = 4096;

    /// Consumes `input`, which must not be empty, up to the end of a line. The line is valid until
    /// the next call. Of a long one, the start is given at once and the rest is skipped.
    std::optional<TextLine> read(std::string_view &input) {
        if (std::exchange(_was_given, false))
            _kept.clear();
        const size_t room = _is_skipping ? input.size() : longest_line + 2 - _kept.size();
        const size_t size = std::min(input.substr(0, room).find('\n'), room - 1) + 1;
        std::string_view text = ascii::take(input, size);
        const bool is_whole = text.back() == '\n';
        if (_is_skipping) {
            _is_skipping = !is_whole;
            return std::nullopt;
        }
        const bool is_unfinished = !is_whole && text.size() < room;
        if (is_unfinished || !_kept.empty())
            text = _kept += text;
        if (is_unfinished)
            return std::nullopt;
        _was_given = true;
        _is_skipping = !is_whole;
        const bool ends_in_crlf = is_whole && text.size() > 1 && text[text.size() - 2] == '\r';
        text.remove_suffix(size_t{is_whole} + size_t{ends_in_crlf});
        return TextLine{text.substr(0, longest_line), text.size() > longest_line, ends_in_crlf};
    }

    /// Forgets an unfinished line, because bytes were lost.
    void restart() { *this = {}; }
    bool is_in_line() const { return _is_skipping || (!_kept.empty() && !_was_given); }
    size_t footprint() const { return _kept.capacity(); }

  private:
    std::string _kept;
    bool _was_given = false;
    bool _is_skipping = false;
};

} // namespace weir::proto
