#ifndef WEIR_VERDICTELEMENT_HH
#define WEIR_VERDICTELEMENT_HH
#include "eventelement.hh"
#include "perengine.hh"
CLICK_DECLS

/// The base of actions that keep no state, and only tell the engine what to do.
class VerdictElement : public EventElement {
  public:
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &) override;

    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }

  protected:
    virtual void decide(weir::Control &control) const = 0;

  private:
    weir::host::PerEngine<uint64_t> _count;
};

CLICK_ENDDECLS
#endif
