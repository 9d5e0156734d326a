#include <click/config.h>
#include "queues.hh"
#include <click/handlercall.hh>
#include <algorithm>
#include <cstdlib>
#include <utility>
#include "topology.hh"
CLICK_DECLS

namespace weir::host {
namespace {

uint64_t read_number(Element *element, const char *handler) {
    return std::strtoull(HandlerCall::call_read(element, handler).c_str(), nullptr, 10);
}

} // namespace

bool Queues::Progress::has_stalled(uint64_t count, Time span) {
    const Time now = Timestamp::now_steady().nsecval();
    if (std::exchange(last_count, count) != count || since == 0)
        since = now;
    return now - since >= span;
}

void Queues::watch(const std::vector<Element *> &elements) {
    for (Element *element : elements) {
        if (element->cast("Storage"))
            _storages.push_back({element, {}});
        if (!element->cast("Pipeliner"))
            continue;
        const std::vector<Element *> later = downstream_of(*element);
        const auto chain = std::find_if(later.begin(), later.end(),
                                        [](Element *one) { return one->cast("FlowClassifier"); });
        if (chain != later.end())
            _pipeliners.push_back({element, *chain, {}});
    }
}

uint64_t Queues::room() {
    uint64_t least = UINT64_MAX;
    for (Storage &storage : _storages) {
        const uint64_t capacity = read_number(storage.element, "capacity");
        const uint64_t length = std::min(read_number(storage.element, "length"), capacity);
        const uint64_t room = std::max<uint64_t>((capacity - length) / max_growth, length == 0);
        if (room != 0)
            storage.progress = {};
        if (room != 0 || !storage.progress.has_stalled(capacity, patience))
            least = std::min(least, room);
    }
    for (Pipeliner &pipeliner : _pipeliners)
        least = std::min(least, room_in(pipeliner));
    return least;
}

uint64_t Queues::waiting_in(const Pipeliner &pipeliner) {
    const uint64_t given = read_number(pipeliner.element, "count");
    return given - std::min(given, read_number(pipeliner.chain, "packets") + pipeliner.diverted);
}

uint64_t Queues::waiting() const {
    uint64_t packets = 0;
    for (const Storage &storage : _storages)
        packets += read_number(storage.element, "length");
    for (const Pipeliner &pipeliner : _pipeliners)
        packets += waiting_in(pipeliner) + pipeliner.diverted;
    return packets;
}

uint64_t Queues::room_in(Pipeliner &pipeliner) {
    // Its ring has 1,024 places by default, and at worst each holds one packet.
    constexpr uint64_t places = 1000;
    const uint64_t waiting = waiting_in(pipeliner);
    if (waiting + max_growth <= places) {
        pipeliner.progress = {};
        return (places - waiting) / max_growth;
    }
    if (pipeliner.progress.has_stalled(read_number(pipeliner.chain, "packets"), 20 * millisecond))
        pipeliner.diverted += waiting;
    return 0;
}

bool Queues::are_drained() {
    bool drained = true;
    for (Storage &storage : _storages) {
        const uint64_t length = read_number(storage.element, "length");
        drained &= storage.progress.has_stalled(length, patience) || length == 0;
    }
    return drained;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirQueues)
