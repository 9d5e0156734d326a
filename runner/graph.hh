#pragma once
#include <click/router.hh>
#include "driver.hh"
#include "handlers.hh"
#include "language/syntax.hh"

namespace runner {

/// The router as the host sees it: it owns the elements and takes them through their stages.
/// Each step throws `Refusal` at the first fault.
class Graph : public Router {
  public:
    /// Makes and connects the elements. `stress` may be null.
    Graph(Netlist netlist, Stress *stress);
    /// Cleans up every element, telling each which stage it had reached.
    ~Graph();

    static Graph &of(const Element *element) { return static_cast<Graph &>(*element->router()); }

    /// Configures the elements and adds their handlers.
    void configure();
    void initialize();

    Driver &driver() { return _driver; }
    Handlers &handlers() { return _handlers; }
    const Declaration &declaration(const Element *element) const {
        return _netlist.elements[element->eindex()];
    }

    /// As `Router::find`. Without a context, `name` is a full name.
    Element *lookup(const String &name, const Element *context) const;
    String no_such_element(const String &name, const Element *context) const;

  private:
    void connect(Stress *stress);
    void add_handlers(Element *element);
    template <typename Step>
    void advance(Element::CleanupStage failed, Element::CleanupStage passed, Step step);

    Netlist _netlist;
    Driver _driver;
    Handlers _handlers;
    std::vector<std::unique_ptr<Element>> _owned; ///< after `_driver`, which their tasks refer to
    std::map<String, Element *> _by_name;
    std::vector<Element *> _configure_order;
    std::vector<Element::CleanupStage> _stages;
};

/// Checks that the ports in use are the ones that each element has, and that there is no loop.
void check_wiring(const Netlist &netlist, const Router &router);

} // namespace runner
