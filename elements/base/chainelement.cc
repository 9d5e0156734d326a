#include <click/config.h>
#include "chainelement.hh"
#include <algorithm>
#include <cstring>
#include "chainhead.hh"
#include "support.hh"
#include "topology.hh"
CLICK_DECLS

namespace {

ChainElement *as_stage(Element *element) {
    return element->cast("FlowClassifier")
               ? nullptr
               : static_cast<ChainElement *>(element->cast("ChainElement"));
}

} // namespace

void *ChainElement::cast(const char *name) {
    return std::strcmp(name, "ChainElement") == 0 ? this : BatchElement::cast(name);
}

std::vector<ChainElement *> ChainElement::chain() {
    // The result is cached, since every subscriber asks and a search visits every element.
    if (!_chain.empty())
        return _chain;
    for (ChainElement *element : weir::host::elements_of<ChainElement>(*this, "ChainElement")) {
        if (as_stage(element))
            continue;
        std::vector<ChainElement *> members{element};
        const auto holds = [&](const ChainElement *member) {
            return std::find(members.begin(), members.end(), member) != members.end();
        };
        while ((element = as_stage(element->output(0).element())) && !holds(element))
            members.push_back(element);
        if (holds(this))
            return _chain = members;
    }
    return {};
}

ChainHead &ChainElement::head() {
    return *static_cast<ChainHead *>(chain().front());
}

weir::Options ChainElement::chain_options() {
    weir::Options options;
    for (const ChainElement *member : chain())
        member->adjust(options);
    return options;
}

int ChainElement::initialize(ErrorHandler *errh) {
    if (!as_stage(this))
        return 0;
    if (chain().empty())
        return refuse_place(errh);
    if (weir::host::feeders_of(*this).size() > 1)
        return errh->error("a stage takes packets from its own chain only; merge the inputs before "
                           "the FlowClassifier");
    return 0;
}

/// Names the element that cuts this stage off from its classifier.
int ChainElement::refuse_place(ErrorHandler *errh) {
    const std::vector<Element *> upstream = weir::host::upstream_of(*this);
    const auto head = std::find_if(upstream.begin(), upstream.end(),
                                   [](Element *one) { return one->cast("FlowClassifier"); });
    const auto stray = std::find_if(upstream.begin(), head,
                                    [](Element *one) { return !one->cast("ChainElement"); });
    if (stray == head || head == upstream.end())
        return errh->error("no FlowClassifier reaches this stage by its output 0; write "
                           "'FlowClassifier -> %s'",
                           class_name());
    return errh->error("'%s' stands between two stages of a chain; move it before '%s', or behind "
                       "the last stage",
                       (*stray)->declaration().c_str(), (*head)->declaration().c_str());
}

weir::Counters ChainElement::counters() const {
    weir::Counters total;
    weir::host::with_engines_still([&] {
        for (const weir::Engine *engine : _engines)
            total += engine->counters();
    });
    return total;
}

void ChainElement::add_engine_counter(const String &name, size_t offset) {
    const ReadHandlerCallback read = [](Element *element, void *thunk) {
        const weir::Counters counters = static_cast<ChainElement *>(element)->counters();
        const weir::Bytes raw{reinterpret_cast<const uint8_t *>(&counters), sizeof counters};
        return weir::host::to_click(
            std::to_string(raw.load<uint64_t>(reinterpret_cast<uintptr_t>(thunk))));
    };
    add_read_handler(name, read, static_cast<int>(offset));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirChainElement)
