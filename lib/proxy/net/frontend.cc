#include "proxy/net/frontend.hh"

#include <poll.h>

#include <algorithm>
#include <tuple>

namespace weir::proxy {

/// A connection that was active more recently is not closed to make room for another.
constexpr Time min_quiet_time = 250 * millisecond;

Frontend::Frontend(Loop &loop, Lane &lane, const ClientLimits &limits, size_t max_connections)
    : loop(loop), pipeline{lane, limits}, _max_connections(max_connections),
      _resume_timer(loop, [this] { set_accepting(true); }) {}

void Frontend::set_accepting(bool is_accepting) {
    if (std::exchange(_is_accepting, is_accepting) != is_accepting)
        _entrance->set_accepting(is_accepting);
}

void Frontend::pause() {
    set_accepting(false);
    if (!_is_draining)
        _resume_timer.set_after(10 * millisecond);
}

bool Frontend::is_full() const {
    return memory::used() > memory::cap() ||
           (_max_connections != 0 ? connections() >= _max_connections
                                  : connections() + _other_descriptors / 2 >= _default_limit);
}

bool Frontend::find_room(int descriptor) {
    pollfd readable{descriptor, POLLIN, 0};
    if (!is_full() || (memory::used() <= memory::cap() && poll(&readable, 1, 0) > 0 && make_room()))
        return true;
    pause();
    return false;
}

/// It takes idle ones first, and the quietest first.
/// One whose reply arrived in this round looks quiet until it is written, and is spared.
bool Frontend::make_room() {
    std::vector<std::tuple<Session::Waiting, Time, ClientSocket *>> candidates;
    for (ClientSocket *connection : _clients.members())
        if (const Session::Waiting waiting = connection->waiting();
            waiting != Session::Waiting::server && !connection->will_flush() &&
            loop.now() - connection->active_at >= min_quiet_time)
            candidates.emplace_back(waiting, connection->active_at, connection);
    // Closing several at once spares the next clients this search.
    const size_t count = std::min(candidates.size(), 1 + connections() / 64);
    std::partial_sort(candidates.begin(), candidates.begin() + count, candidates.end());
    for (size_t at = 0; at < count; ++at)
        std::get<ClientSocket *>(candidates[at])->evict(Count::closed_for_connections);
    return count != 0;
}

void Frontend::enforce_memory_cap(std::deque<Frontend> &frontends) {
    const uint64_t used = memory::used();
    if (used <= memory::cap() / 8 * 7)
        return;
    struct Candidate {
        ClientSocket *connection;
        size_t memory;
    };
    std::vector<Candidate> candidates;
    uint64_t own = 0;
    for (Frontend &frontend : frontends)
        for (ClientSocket *connection : frontend._clients.members())
            own +=
                candidates.emplace_back(Candidate{connection, connection->total_memory()}).memory;
    if (candidates.empty())
        return;

    // Each thread frees its share of what lies above three quarters of the cap. It spares the
    // connections that hold less than the average, and takes the others as `make_room` does.
    const size_t average = own / candidates.size();
    const auto rank = [&](const Candidate &candidate) {
        return std::tuple(candidate.memory < average, candidate.connection->waiting(),
                          candidate.connection->active_at);
    };
    std::sort(candidates.begin(), candidates.end(),
              [&](const Candidate &a, const Candidate &b) { return rank(a) < rank(b); });
    auto excess =
        static_cast<int64_t>(static_cast<__uint128_t>(used - memory::cap() / 4 * 3) * own / used);
    for (const Candidate &candidate : candidates) {
        if (excess < static_cast<int64_t>(candidate.memory / 2))
            break;
        excess -= candidate.memory;
        candidate.connection->evict(Count::closed_for_memory);
    }
}

void Frontend::drain() {
    _is_draining = true;
    set_accepting(false);
    _resume_timer.cancel();
    _entrance->shut();
    for (ClientSocket *connection : _clients.members()) {
        connection->client.is_draining = true;
        connection->session->drain();
    }
}

void Frontend::close() {
    set_accepting(false);
    _resume_timer.cancel();
    for (ClientSocket *connection : _clients.members())
        connection->reset();
}

} // namespace weir::proxy
