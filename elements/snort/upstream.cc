#include <click/config.h>
#include "upstream.hh"
#include <click/handlercall.hh>
#include <set>
#include <stdexcept>
#include "../base/support.hh"
#include "../base/topology.hh"
#include "../flow/flowclassifier.hh"
#include "fromsnort.hh"
#include "tosnort.hh"
CLICK_DECLS

namespace weir::host {
namespace {

/// The elements that push to `element`.
std::vector<Element *> pushers_of(Element &element) {
    if (auto *outlet = static_cast<FromSnort *>(element.cast("FromSnort")))
        return {&outlet->inlet()};
    return feeders_of(element);
}

bool is_file(Element &element) {
    const auto *source = static_cast<SourceElement *>(element.cast("SourceElement"));
    return source ? !source->is_live() && !source->is_unused()
                  : element.cast("FromDump") != nullptr;
}

} // namespace

FlowClassifier *Upstream::classifier() const {
    return static_cast<FlowClassifier *>(_classifier->cast("FlowClassifier"));
}

void Upstream::survey(Element &element) {
    // An element, and whether a classifier lies between it and `element`.
    using Step = std::pair<Element *, bool>;
    std::set<Step> seen;
    for (std::vector<Step> steps{{&element, false}}; !steps.empty();) {
        auto [at, classified] = steps.back();
        steps.pop_back();
        const bool classifies = at->cast("FlowClassifier") || at->cast("AggregateIPFlows");
        if (classifies && !std::exchange(classified, true)) {
            if (_classifier && _classifier != at)
                throw std::runtime_error("two FlowClassifiers feed it; give each its own ToSnort");
            _classifier = at;
        }
        if (!classified && (at->cast("Storage") || at->cast("Pipeliner")))
            throw std::runtime_error(
                "move '" + to_std(at->declaration()) +
                "' before the classifier: a flow could end while its packets wait there");
        _depth += !classified && at != &element && at->cast("ToSnort");
        if (is_file(*at))
            _files.push_back(at);

        const std::vector<Element *> feeders = pushers_of(*at);
        if (feeders.empty() && !classified)
            throw std::runtime_error("put a FlowClassifier between '" + to_std(at->declaration()) +
                                     "' and ToSnort");
        for (Element *feeder : feeders) {
            if (feeder == &element)
                throw std::runtime_error("its FromSnort leads back to it");
            if (seen.emplace(feeder, classified).second)
                steps.emplace_back(feeder, classified);
        }
    }
    if (!_classifier)
        throw std::runtime_error("put a FlowClassifier in front of it");
}

void Upstream::pause() {
    for (Element *source : _files) {
        if (HandlerCall::call_read(source, "active") == "true") {
            HandlerCall::call_write(source, "active", "false");
            _paused.push_back(source);
        }
    }
}

void Upstream::resume() {
    for (Element *source : _paused)
        HandlerCall::call_write(source, "active", "true");
    _paused.clear();
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirUpstream)
