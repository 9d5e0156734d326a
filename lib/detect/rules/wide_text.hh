// Turns UTF-16 and UTF-32 text into one byte for each character, like Snort's `normalize_utf`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::detect::rules {

/// It drops only the zero bytes that widen a character, so that text which is wrongly labelled as
/// wide comes through whole.
class WideText {
  public:
    /// Starts a new text. Its first four bytes decide whether it is wide, and the charset decides
    /// if they do not. Those bytes are examined only if the charset is a wide one, or if
    /// `may_guess` is set and the content type is textual.
    void start(std::string_view content_type, bool may_guess);
    /// Returns `piece` itself if the text is not wide, and otherwise uses `storage`.
    std::string_view narrow(std::string_view piece, std::string &storage);
    /// Stops waiting for the first four bytes. Returns the bytes that were held back, which are
    /// valid until the next call.
    std::string_view flush();
    /// Passes over lost bytes, after `flush`.
    void skip(uint64_t count) { _position += count; }
    bool is_wide() const { return _width != 1; }

  private:
    void set_form(uint8_t width, bool big_endian);
    void guess();
    std::string_view drop_zeros(std::string &text);

    std::string _opening;   ///< held back while `_guessing`
    uint64_t _position = 0; ///< in the wide text
    uint8_t _width = 1;
    uint8_t _low_byte = 0; ///< its place in a unit
    bool _guessing = false;
    bool _needs_mark = false; ///< only a byte order mark can make it wide
};

} // namespace weir::detect::rules
