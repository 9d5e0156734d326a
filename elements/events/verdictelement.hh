#ifndef WEIR_VERDICTELEMENT_HH
#define WEIR_VERDICTELEMENT_HH
#include "../output/blocklog.hh"
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
CLICK_DECLS

/// The base of actions that keep no state, and only tell the engine what to do.
class VerdictElement : public EventElement {
  public:
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override { _blocks.close(stage); }
    void add_handlers() override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &) override;

    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }

  protected:
    virtual void decide(weir::Control &control) const = 0;
    /// Whether its verdict drops packets, and so needs a record.
    virtual bool drops() const { return false; }

  private:
    class Action;

    weir::host::PerEngine<uint64_t> _count;
    weir::host::BlockLog _blocks{*this};
};

CLICK_ENDDECLS
#endif
