// Finds and decodes the base64 and quoted-printable parts of mail, as Snort does for its rules.
// It needs no well-formed mail, and so reads POP3 and IMAP too.
#pragma once

#include <string>

#include "proto/mime/transfer_decoder.hh"
#include "weir/bytes.hh"

namespace weir::proto {

class AttachmentReader {
  public:
    /// Reads up to where a part begins or ends, and returns how many bytes that took.
    size_t read(Bytes bytes, std::vector<uint8_t> &decoded);
    bool in_part() const { return _in_part; }

  private:
    bool end_header_line();

    std::string _line; ///< the start of the present line
    TransferDecoder _decoder;
    bool _in_part = false;
};

} // namespace weir::proto
