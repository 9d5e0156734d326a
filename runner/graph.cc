#include "graph.hh"
#include <click/confparse.hh>
#include <algorithm>
#include "diagnostics.hh"
#include "stress.hh"

namespace runner {
namespace {

/// The prefixes under which `context` sees other elements, from the innermost to "".
std::vector<String> scopes_of(const Element *context) {
    const String name = context ? context->name() : "";
    std::vector<String> scopes;
    for (int length = name.length(); length >= 0; --length)
        if (length == 0 || name[length - 1] == '/')
            scopes.push_back(name.substring(0, length));
    return scopes;
}

} // namespace

Graph::Graph(Netlist netlist, Stress *stress) : _netlist(std::move(netlist)) {
    for (const Declaration &declaration : _netlist.elements) {
        Element *element = _owned.emplace_back(declaration.type.make()).get();
        element->_router = this;
        element->_eindex = nelements();
        element->_name = declaration.name;
        element->_landmark = declaration.landmark;
        _elements.push_back(element);
        _by_name[declaration.name] = element;
    }
    check_wiring(_netlist, *this);
    connect(stress);

    _stages.assign(nelements(), Element::CLEANUP_BEFORE_CONFIGURE);
    _configure_order.assign(_elements.begin(), _elements.end());
    if (stress)
        stress->shuffle(_configure_order);
    std::stable_sort(_configure_order.begin(), _configure_order.end(), [](Element *a, Element *b) {
        return a->configure_phase() < b->configure_phase();
    });
}

Graph::~Graph() {
    std::for_each(_configure_order.rbegin(), _configure_order.rend(),
                  [this](Element *element) { element->cleanup(_stages[element->eindex()]); });
}

void Graph::connect(Stress *stress) {
    for (const auto &[from, to] : _netlist.connections)
        element(to.element)->_ninputs = std::max(element(to.element)->_ninputs, to.port + 1);
    // Connections are sorted by output, and no output is left out.
    for (const auto &[from, to] : _netlist.connections) {
        Element *sender = element(from.element);
        Element::Port port;
        port._element = port._receiver = element(to.element);
        port._port = to.port;
        if (stress)
            port._receiver = _owned.emplace_back(stress->interpose(*sender, *port._element)).get();
        sender->_outputs.push_back(port);
    }
}

template <typename Step>
void Graph::advance(Element::CleanupStage failed, Element::CleanupStage passed, Step step) {
    for (Element *element : _configure_order) {
        Reporter errors(declaration(element).where());
        _stages[element->eindex()] = failed;
        // As in Click, only the return value decides failure, even if errors were reported.
        if (step(element, &errors) < 0)
            throw Refusal{errors.nerrors() ? ""
                                           : declaration(element).where() + ": failed to start"};
        _stages[element->eindex()] = passed;
    }
}

void Graph::configure() {
    // Add the standard handlers first, so that the input files of a graph that fails to configure
    // can still be looked up.
    for (Element *element : _elements)
        add_handlers(element);
    advance(Element::CLEANUP_CONFIGURE_FAILED, Element::CLEANUP_CONFIGURED,
            [this](Element *element, ErrorHandler *errh) {
                Vector<String> arguments;
                cp_argvec(declaration(element).arguments, arguments);
                return element->configure(arguments, errh);
            });
    for (Element *element : _elements)
        element->add_handlers();
}

void Graph::add_handlers(Element *element) {
    element->add_read_handler("name", [](Element *self, void *) { return self->name(); });
    element->add_read_handler("class",
                              [](Element *self, void *) { return String(self->class_name()); });
    element->add_read_handler(
        "config", [](Element *self, void *) { return of(self).declaration(self).arguments; });
}

void Graph::initialize() {
    advance(Element::CLEANUP_INITIALIZE_FAILED, Element::CLEANUP_INITIALIZED,
            [](Element *element, ErrorHandler *errh) { return element->initialize(errh); });
    _stages.assign(nelements(), Element::CLEANUP_ROUTER_INITIALIZED);
}

Element *Graph::lookup(const String &name, const Element *context) const {
    for (const String &scope : scopes_of(context))
        if (const auto found = _by_name.find(scope + name); found != _by_name.end())
            return found->second;
    return nullptr;
}

String Graph::no_such_element(const String &name, const Element *context) const {
    std::vector<String> visible;
    for (const String &scope : scopes_of(context))
        for (const auto &entry : _by_name)
            if (entry.first.starts_with(scope))
                visible.push_back(entry.first.substring(scope.length()));
    return "no element named " + quoted(name) + suggestion(name, visible);
}

} // namespace runner
