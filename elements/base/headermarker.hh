#ifndef WEIR_HEADERMARKER_HH
#define WEIR_HEADERMARKER_HH
#include <click/element.hh>
#include <click/packet.hh>
#include "packet/decode/decoder.hh"
CLICK_DECLS

namespace weir::host {

/// Gives packets the annotations that stock IP elements rely on, as CheckIPHeader would.
class HeaderMarker {
  public:
    /// Some sources leave the marks of an earlier packet. So those that a packet already has count
    /// only if it `may_be_marked`.
    explicit HeaderMarker(bool may_be_marked = false);
    /// Whether a stock IP element stands before `element`.
    static bool follows_ip_element(const Element &element);

    /// Marks the outermost IP header, unless an earlier element has marked one further in. A packet
    /// that is not IP gets empty headers at its end. `frame` must show the packet's bytes.
    void mark(::Packet &packet, const Frame &frame) const;

  private:
    Decoder _decoder;
    bool _may_be_marked;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
