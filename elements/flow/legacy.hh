#ifndef WEIR_LEGACY_HH
#define WEIR_LEGACY_HH
#include <functional>
#include <map>
#include <vector>
#include "../base/chainelement.hh"
#include "../base/eventelement.hh"
CLICK_DECLS

namespace weir::host {

/// What a chain inherits from the one that it replaces in a hot-swap.
///
/// Each element looks for a predecessor of its class that names the same event: the one with its
/// name, or else one with its settings. Click numbers anonymous elements, so their names say nothing.
/// A filter or a dispatcher that finds neither takes one that is left over.
class Legacy {
  public:
    /// Both chains must be initialised. It may throw, as `EventElement::inherit` may.
    Legacy(ChainElement &chain, const Plan &plan, ChainElement &old_chain, const Plan &old_plan);

    /// For `Engine::revise`.
    const std::vector<Inheritance> &inheritance() const { return _nodes; }
    /// Has the elements exchange what their subscribers refer to. Call it after `Engine::revise`.
    void exchange() const;

  private:
    using Candidates = std::multimap<std::string, EventElement *>;

    void pair_dispatchers(ChainElement &chain, ChainElement &old_chain);
    void pair_elements(const std::vector<EventElement *> &elements,
                       const std::vector<EventElement *> &old_elements);
    bool take_one(EventElement &element, Candidates &candidates, const std::string &key);
    bool take(EventElement &element, EventElement &old);
    bool keeps_provider(const Subscription &client, const Subscription &old_client);

    const Plan &_plan;
    const Plan &_old_plan;
    std::vector<Inheritance> _nodes;
    std::vector<bool> _is_taken; ///< by old node
    std::vector<std::function<void()>> _exchanges;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
