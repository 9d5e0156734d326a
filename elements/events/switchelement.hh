#ifndef WEIR_SWITCHELEMENT_HH
#define WEIR_SWITCHELEMENT_HH
#include "verdictelement.hh"
CLICK_DECLS

/// The base of actions that switch other filters and actions on or off for a flow.
class SwitchElement : public VerdictElement {
  public:
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

  protected:
    const std::vector<const EventElement *> &targets() const { return _targets; }

  private:
    String _names;
    std::vector<const EventElement *> _targets;
};

CLICK_ENDDECLS
#endif
