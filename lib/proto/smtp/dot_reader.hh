// The framing of a mail that follows DATA (RFC 5321, section 4.5.2).
#pragma once

#include "base/ascii.hh"

namespace weir::proto {

/// Removes the dot that starts a line, and finds the line that has nothing else.
class DotReader {
  public:
    /// `follows_crlf` says how the line of the command ended.
    explicit DotReader(bool follows_crlf = true) : _follows_crlf(follows_crlf) {}

    /// Consumes some of `input`, which must not be empty, and returns the next bytes of the mail.
    std::string_view read(std::string_view &input) {
        if (_place == Place::text || (_place == Place::line_start && input.front() != '.'))
            return read_text(input);
        if (_place == Place::line_start) {
            _place = Place::dot;
        } else if (input.front() == '\n') {
            _is_end_doubtful = !_follows_crlf || _place != Place::dot_and_cr;
            _place = Place::end;
        } else if (_place == Place::dot && input.front() == '\r') {
            _place = Place::dot_and_cr;
        } else {
            _follows_cr = _place == Place::dot_and_cr;
            _place = Place::text;
            return _follows_cr ? "\r" : "";
        }
        input.remove_prefix(1);
        return {};
    }

    bool is_over() const { return _place == Place::end; }
    /// The last dot had a bare line feed beside it, which only some servers take for the end.
    bool is_end_doubtful() const { return _is_end_doubtful; }

  private:
    enum class Place : uint8_t { line_start, dot, dot_and_cr, text, end };

    std::string_view read_text(std::string_view &input) {
        const std::string_view text =
            ascii::take(input, std::min(input.find("\n."), input.size() - 1) + 1);
        _place = text.back() == '\n' ? Place::line_start : Place::text;
        _follows_crlf = text.size() > 1 ? text[text.size() - 2] == '\r' : _follows_cr;
        _follows_cr = text.back() == '\r';
        return text;
    }

    Place _place = Place::line_start;
    bool _follows_crlf; ///< valid at the start of a line
    bool _follows_cr = false;
    bool _is_end_doubtful = false;
};

} // namespace weir::proto
