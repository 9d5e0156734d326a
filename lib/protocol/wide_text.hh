// Turns UTF-16 and UTF-32 text into one byte for each unit, as Snort's `normalize_utf` does.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

class WideText {
  public:
    /// Only a `text` type can be wide. Without a charset that says, its first four bytes do.
    void start(std::string_view content_type);
    /// Returns `piece` itself if the text is not wide, and otherwise uses `storage`.
    std::string_view narrow(std::string_view piece, std::string &storage);
    /// Ends the guessing. Returns what was held back for it, which lasts until the next call.
    std::string_view settle();
    /// Passes over lost bytes, after `settle`.
    void skip(uint64_t count) { _position += count; }
    bool is_wide() const { return _width != 1; }

  private:
    void set_form(uint8_t width, bool big_endian);
    void guess();

    std::string _opening;   ///< held back while `_guessing`
    uint64_t _position = 0; ///< in the wide text
    uint8_t _width = 1;
    uint8_t _low_byte = 0; ///< its place in a unit
    bool _guessing = false;
};

} // namespace weir
