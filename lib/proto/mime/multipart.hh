// Splits a multipart body (RFC 2046) into its parts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::proto {

/// What it finds does not depend on how its input is cut.
class MultipartReader {
  public:
    static constexpr size_t longest_boundary = 256;
    static constexpr size_t longest_head = 8192; ///< the rest of a part's headers is not kept
    static constexpr size_t most_padding = 64;   ///< spaces and tabs behind a boundary

    enum class Style : uint8_t {
        /// The first boundary line decides whether boundaries have CRLF or a bare line feed around
        /// them, since a part may be binary.
        form,
        /// Each boundary may have either. A part's headers are passed on as content.
        mail
    };

    /// Arguments are borrowed for the call.
    class Handler {
      public:
        /// The next bytes of a part, or those before the first boundary or after the last.
        virtual void on_content(std::string_view bytes) = 0;
        virtual void on_boundary() = 0;
        /// A part's headers are over. `header` reads them during this call.
        virtual void on_part_head(const MultipartReader &reader) = 0;

      protected:
        ~Handler() = default;
    };

    explicit MultipartReader(std::string_view boundary, Style style = Style::form)
        : _delimiter("--"), _style(style) {
        _delimiter += boundary;
    }

    void read(std::string_view input, Handler &handler);
    /// The input has a gap. It passes on the bytes that might have begun a boundary,
    /// and takes what follows for content.
    void flush(Handler &handler);
    /// The input is over, which also ends the line of a closing boundary.
    void finish(Handler &handler);

    /// The value of the first header of this name, in any letter case.
    std::string_view header(std::string_view name) const;
    /// The values of all headers of this name.
    std::vector<std::string_view> headers(std::string_view name) const;
    bool is_head_oversized() const { return _head.size() == longest_head; }
    /// Whether the latest boundary was a closing one.
    bool is_closed() const { return _is_closed; }

  private:
    enum class Match : uint8_t { no, so_far, next_part, last_part };

    Match match(std::string_view text) const;
    size_t find_possible_boundary(std::string_view text) const;
    void read_content(std::string_view &input, Handler &handler);
    void release_held(size_t count, Handler &handler);
    void read_head_byte(char byte, Handler &handler);

    void begin_content();
    std::string_view line_break() const { return _line_break.empty() ? "\n" : _line_break; }

    std::string _delimiter;
    std::string_view _line_break; ///< empty while it may be either
    std::string _head;            ///< with each folded header on one line
    std::string _held = "\n";     ///< bytes that may turn out to be a boundary line
    /// So many of those are a line break that is no content. It stands for the start of the body
    /// or of a part, where a boundary needs no line break before it.
    size_t _implied = 1;
    Style _style;
    bool _is_closed = false;
    bool _is_in_head = false;
    bool _is_line_empty = true;
};

} // namespace weir::proto
