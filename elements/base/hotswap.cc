#include <click/config.h>
#include "hotswap.hh"
#include <algorithm>
#include <mutex>
#include <vector>
CLICK_DECLS

namespace weir::host {
namespace {

// FastClick cleans the old graph up on a thread of its own.
std::mutex mutex;
std::vector<Element *> classifiers; ///< oldest first

} // namespace

void register_chain(Element &classifier) {
    const std::lock_guard lock(mutex);
    classifiers.push_back(&classifier);
}

void withdraw_chain(Element &classifier) {
    const std::lock_guard lock(mutex);
    classifiers.erase(std::remove(classifiers.begin(), classifiers.end(), &classifier),
                      classifiers.end());
}

Element *chain_of_other_graph(const Element &element) {
    const std::lock_guard lock(mutex);
    const auto newest =
        std::find_if(classifiers.rbegin(), classifiers.rend(),
                     [&](const Element *other) { return other->router() != element.router(); });
    return newest == classifiers.rend() ? nullptr : *newest;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirHotSwap)
