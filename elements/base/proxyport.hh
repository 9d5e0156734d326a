#ifndef WEIR_PROXYPORT_HH
#define WEIR_PROXYPORT_HH
#include <click/element.hh>
CLICK_DECLS

/// What a chain may know of an element that accepts a proxy's clients. It must `cast` to this name.
class ProxyPort {
  public:
    static constexpr int phase = Element::CONFIGURE_PHASE_DEFAULT + 10;

    /// Valid once the elements of `phase` are configured.
    virtual uint16_t listening_port() const = 0;

  protected:
    ~ProxyPort() = default;
};

CLICK_ENDDECLS
#endif
