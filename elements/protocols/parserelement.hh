#ifndef WEIR_PARSERELEMENT_HH
#define WEIR_PARSERELEMENT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "proto/layer_client.hh"
CLICK_DECLS

/// The base of filters that configure the application layer and name its events.
class ParserElement : public EventElement {
  public:
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::NodeId join(weir::Plan &plan, weir::NodeId parent) override;
    bool is_filter() const override { return true; }
    void declare(weir::Subscription &subscription) const override;
    std::vector<std::string> branches() const override;
    std::vector<std::string> fields() const override;
    const weir::Schema *schema() const override { return _protocol; }
    bool has_stream(uint32_t branch) const override;
    std::optional<uint32_t> logged_branch() const override;
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &ParserElement::_counters);
    }

  protected:
    /// `name` is that of a built-in protocol, or empty if `configure` will set `_protocol`.
    explicit ParserElement(std::string_view name = {}) : _protocol(weir::find_protocol(name)) {}

    /// Reads EVENT and MEMORY. Start the `Args` chain with it.
    Args &read_parser(Args &args);
    /// Its protocol, or without one, all those that have events.
    std::vector<const weir::Protocol *> protocols() const;

    const weir::Protocol *_protocol;
    weir::ParserSettings _settings;
    weir::host::PerEngine<weir::ParserCounters> _counters;
};

CLICK_ENDDECLS
#endif
