// The pcap format: a file header, then a small header before each packet.
#pragma once

#include "io/capture/format.hh"

namespace weir::io::capture {

class Pcap final : public Format {
  public:
    /// `start` holds at least `magic_size` bytes.
    static bool recognises(Bytes start);
    Record parse(Bytes bytes, Frame &frame) override;
    RecordLayout record_layout() const override;

  private:
    Record parse_file_header(Bytes bytes);

    size_t _record_header = 0; ///< its size; zero until the file header has been read
    Time _tick = 0;            ///< the unit of a time stamp's fraction
    uint32_t _last_second = 0;
    uint16_t _link = 0;
    bool _lengths_may_be_swapped = false;
};

} // namespace weir::io::capture
