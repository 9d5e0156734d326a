// Finds and decodes the base64 and quoted-printable parts of mail.
#pragma once

#include <string>

#include "base/base64.hh"
#include "weir/bytes.hh"

namespace weir::proto {

class AttachmentReader {
  public:
    /// Reads up to where a part begins or ends, and returns how many bytes that took.
    size_t read(Bytes bytes, std::vector<uint8_t> &decoded);
    bool in_part() const { return _in_part; }

  private:
    enum class Coding : uint8_t { none, base64, quoted_printable };

    bool end_header_line();
    void unquote(uint8_t c, std::vector<uint8_t> &decoded);

    std::string _line;   ///< the start of the present line
    std::string _escape; ///< an unfinished `=XX`
    Base64 _base64;
    Coding _coding = Coding::none;
    bool _in_part = false;
};

} // namespace weir::proto
