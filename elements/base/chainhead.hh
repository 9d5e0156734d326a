#ifndef WEIR_CHAINHEAD_HH
#define WEIR_CHAINHEAD_HH
#include <functional>
#include "chainelement.hh"
CLICK_DECLS

/// An element that has work to do between a chain's batches, when packets may be pushed.
class ChainListener {
  public:
    /// Follows each call of an engine, on its thread. `engine` is its `Options::thread`.
    virtual void after_batch(uint32_t engine) = 0;
    /// Whether it needs `Engine::hold_ends`.
    virtual bool holds_ends() const { return false; }
    /// The graph has stopped, and this is the last chance to raise late events.
    virtual void conclude() {}

  protected:
    ~ChainListener() = default;
};

/// What the elements of a chain may ask of its FlowClassifier.
class ChainHead : public ChainElement {
  public:
    /// Prepares a change and returns what completes it, as `EventElement::reload` does.
    using Load = std::function<std::function<void()>()>;

    /// Call it from `initialize`.
    void add_listener(ChainListener &listener) { _listeners.push_back(&listener); }
    /// Brings a new setting of one element into force, and keeps every flow. That element gets new
    /// subscribers or, if it is a dispatcher, tests the open flows again. Call it while the engines
    /// stand still.
    virtual void revise(const Element &changed) = 0;
    /// Runs `load` on another thread and completes it. On a live link, one that takes long is left
    /// to finish in the background, and reports its errors as a reload does.
    virtual int load(Element &element, const Load &load, ErrorHandler *errh) = 0;

  protected:
    const std::vector<ChainListener *> &listeners() const { return _listeners; }

  private:
    std::vector<ChainListener *> _listeners;
};

CLICK_ENDDECLS
#endif
