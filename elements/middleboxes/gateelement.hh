#ifndef WEIR_GATEELEMENT_HH
#define WEIR_GATEELEMENT_HH
#include "../base/eventelement.hh"
CLICK_DECLS

/// The base of actions that decide about every frame of a chain, orphans too, and answer some.
class GateElement : public EventElement {
  public:
    int initialize(ErrorHandler *errh) override;

    weir::EventSet also_needs() const override { return weir::EventKind::orphan; }
    bool injects() const override { return true; }
};

CLICK_ENDDECLS
#endif
