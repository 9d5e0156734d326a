// Removes the `Content-Transfer-Encoding` of a part of a mail (RFC 2045).
#pragma once

#include <string>
#include <vector>

#include "base/base64.hh"

namespace weir::proto {

/// What it decodes does not depend on how its input is cut.
class TransferDecoder {
  public:
    enum class Coding : uint8_t { none, base64, quoted_printable };

    /// The coding that a header's value names.
    static Coding coding_of(std::string_view value);

    explicit TransferDecoder(Coding coding = Coding::none) : _coding(coding) {}

    Coding coding() const { return _coding; }
    void add(std::string_view input, std::vector<uint8_t> &decoded);
    /// The input is over, so an unfinished escape stands for itself.
    void finish(std::vector<uint8_t> &decoded);

  private:
    /// With the blanks that a relay may add between the `=` and the end of its line.
    static constexpr size_t longest_escape = 80;

    void unquote(char byte, std::vector<uint8_t> &decoded);
    void release_escape(std::vector<uint8_t> &decoded);

    std::string _escape; ///< an unfinished `=XX`, or an `=` that may end its line
    Base64 _base64;
    Coding _coding;
};

} // namespace weir::proto
