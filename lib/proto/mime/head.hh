// The headers of a mail, or of a part of one (RFC 5322 and 2045).
#pragma once

#include <array>
#include <optional>
#include <string>

#include "weir/namespaces.hh"

namespace weir::proto {

/// It keeps only the headers that it knows, so a head may be of any size.
class MimeHead {
  public:
    enum Header : uint8_t { type, disposition, encoding, from, to, cc, subject, other };

    static constexpr size_t longest_name = 998;
    static constexpr size_t longest_value = 64 << 10;

    /// Consumes `input` up to the end of the head, and returns whether it has reached that.
    bool read(std::string_view &input);
    /// Bytes were lost, so the next ones are taken for the start of a line.
    void skip_gap();

    /// The first header of this name, with its lines joined.
    std::string_view value(Header header) const;
    /// The name that `Content-Disposition` or `Content-Type` gives the part, decoded.
    std::optional<std::string> filename() const;
    /// A first line without a colon is no header, but the start of the body. This is that line.
    std::string_view stray_text() const { return _has_header ? std::string_view() : _name; }
    bool has_header() const { return _has_header; }
    /// Whether a header that says how to read the part is beyond `longest_value`.
    bool is_oversized() const { return _is_oversized; }
    size_t footprint() const;

  private:
    enum class Place : uint8_t { line_start, name, value };

    bool read_name_byte(char byte);
    void begin_value();
    void add_to_value(std::string_view text);

    std::array<std::string, other> _values;
    std::array<bool, other> _is_known{};
    std::string _name;
    Header _current = other;
    Place _place = Place::line_start;
    bool _has_header = false;
    bool _is_oversized = false;
};

} // namespace weir::proto
