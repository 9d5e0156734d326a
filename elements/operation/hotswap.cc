#include <click/config.h>
#include "hotswap.hh"
#include <algorithm>
#include <mutex>
#include <set>
CLICK_DECLS

namespace weir::host {
namespace {

// FastClick cleans the old graph up on a thread of its own.
std::mutex mutex;
std::set<const Element *> classifiers;

} // namespace

void enroll_chain(const Element &classifier) {
    const std::lock_guard lock(mutex);
    classifiers.insert(&classifier);
}

void withdraw_chain(const Element &classifier) {
    const std::lock_guard lock(mutex);
    classifiers.erase(&classifier);
}

bool is_swapping(const Element &element) {
    const std::lock_guard lock(mutex);
    return std::any_of(classifiers.begin(), classifiers.end(),
                       [&](const Element *other) { return other->router() != element.router(); });
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirHotSwap)
