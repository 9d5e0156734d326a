#ifndef WEIR_HEADERMARKER_HH
#define WEIR_HEADERMARKER_HH
#include <click/packet.hh>
#include "packet/decode/decoder.hh"
CLICK_DECLS

namespace weir::host {

/// Gives packets the annotations that stock IP elements rely on, as CheckIPHeader would.
class HeaderMarker {
  public:
    HeaderMarker();

    /// Marks the outermost IP header, unless an earlier element has marked one further in. A packet
    /// that is not IP gets empty headers at its end. `frame` must show the packet's bytes.
    void mark(::Packet &packet, const Frame &frame) const;

  private:
    Decoder _decoder;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
