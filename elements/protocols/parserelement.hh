#ifndef WEIR_PARSERELEMENT_HH
#define WEIR_PARSERELEMENT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "proto/limits.hh"
CLICK_DECLS

/// The base of filters that parse an application protocol.
class ParserElement : public EventElement {
  public:
    void *cast(const char *name) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    bool is_filter() const override { return true; }
    void declare(weir::Subscription &subscription) const override;
    /// The branch that ProtocolLog writes when it names the parser as a whole.
    virtual uint32_t logged_branch() const = 0;

  protected:
    /// Reads EVENT and MEMORY. Start the `Args` chain with it.
    Args &read_parser(Args &args);
    /// One engine's share.
    weir::proto::ParserLimits limits(const weir::Options &options) const;
    /// Whether it can also work from `packet` events.
    virtual bool reads_datagrams() const { return false; }

    weir::proto::ParserLimits _limits;
    uint64_t _memory = 0; ///< for all engines; 0 follows the memory cap
    weir::host::PerEngine<weir::proto::ParserCounters> _counters;
};

CLICK_ENDDECLS
#endif
