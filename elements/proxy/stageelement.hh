#ifndef WEIR_STAGEELEMENT_HH
#define WEIR_STAGEELEMENT_HH
#include "proxyelement.hh"
CLICK_DECLS

/// An element that stands for one stage in the pipelines that pass it.
class StageElement : public ProxyElement {
  public:
    /// What travels on an arrow. `messages` are those of a module's framer.
    enum class Traffic : uint8_t { stream, http, rpc, messages };
    using Node = weir::proxy::Node;

    const char *port_count() const override { return PORTS_1_1; }
    void *cast(const char *name) override;

    virtual bool takes(Traffic) const { return true; }
    virtual Traffic gives(Traffic taken) const { return taken; }
    /// Whether pipelines lead past it, since it has nothing to do.
    virtual bool is_unused() const { return false; }
    /// It is called once for each thread of each FromClients that reaches it, and may throw.
    virtual Node make_node(weir::proxy::ProxyThread &thread) = 0;

  protected:
    /// A node of this element's name, with a new stage.
    template <typename Stage, typename... Arguments>
    Node node_of(Arguments &&...arguments) const {
        return {weir::host::to_std(name()),
                std::make_shared<Stage>(std::forward<Arguments>(arguments)...)};
    }
};

namespace weir::host {

/// Adds a node for `first` and for each element behind it. Returns whether any connection may be
/// relayed without a framer. Throws `std::runtime_error` if the elements do not form a pipeline.
bool build_pipeline(Element &first, proxy::Pipeline &pipeline, proxy::ProxyThread &thread);

} // namespace weir::host

CLICK_ENDDECLS
#endif
