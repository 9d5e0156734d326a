#ifndef WEIR_CHAINELEMENT_HH
#define WEIR_CHAINELEMENT_HH
#include <click/batchelement.hh>
#include <vector>
#include "weir/engine.hh"
CLICK_DECLS

class ChainHead;

/// The base of a FlowClassifier and of the stages wired directly behind it. The classifier does the
/// whole chain's work in one loop, so a stage only holds settings and never receives a packet.
class ChainElement : public BatchElement {
  public:
    ChainElement() { in_batch_mode = BATCH_MODE_YES; }

    const char *port_count() const override { return PORTS_1_1; }
    const char *processing() const override { return PUSH; }
    void *cast(const char *name) override;
    /// Before the subscribers, so that a misplaced stage is reported before they miss their chain.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 1; }
    /// Refuses a stage that is in no chain, or that other elements feed too.
    int initialize(ErrorHandler *errh) override;

    /// Adds this element's settings to those of its chain.
    virtual void adjust(weir::Options &) const {}
    void attach(std::vector<const weir::Engine *> engines) { _engines = std::move(engines); }
    /// The counters of the chain's engines, summed at one instant. Any thread may call it.
    weir::Counters counters() const;

    /// The classifier, then its stages; empty if this is in no chain. Valid from `initialize` on.
    std::vector<ChainElement *> chain();
    ChainHead &head();
    weir::Options chain_options();

  protected:
    /// Adds a read handler for the counter at this offset in `weir::Counters`.
    void add_engine_counter(const String &name, size_t offset);

  private:
    int refuse_place(ErrorHandler *errh);

    std::vector<ChainElement *> _chain;
    std::vector<const weir::Engine *> _engines;
};

CLICK_ENDDECLS
#endif
