// The socket's side of the link: who gets a slot.
#include <fmt/format.h>

#include "io/snort/lane.hh"
#include "io/snort/link.hh"

namespace weir::io::snort {
namespace {

/// The most connections that may wait to say hello. Beyond that, the oldest is closed.
constexpr size_t max_callers = 2 * LinkOptions::max_snorts;

} // namespace

void Link::serve() {
    // Check for closed connections first, so that a Snort that has restarted finds its slot free.
    for (const auto &lane : _lanes)
        lane->check_connections();

    if (uint64_t ticks = 0; read(_ticks.get(), &ticks, sizeof ticks) > 0)
        for (const auto &lane : _lanes)
            lane->tick();

    try {
        if (File caller = _listener->accept()) {
            _events.watch(caller.get());
            if (_callers.size() == max_callers)
                _callers.pop_front();
            _callers.push_back(std::move(caller));
        }
    } catch (const std::exception &error) {
        _context->sink.report(error.what());
    }
    for (auto caller = _callers.begin(); caller != _callers.end();)
        caller = handshake(*caller) ? _callers.erase(caller) : caller + 1;
}

/// Returns false while the caller has said nothing.
bool Link::handshake(File &socket) {
    const Received received = receive_message(socket.get());
    if (received.status != Received::message)
        return received.status == Received::closed;

    const std::string refusal = assign_slot(socket, received.as<Hello>());
    if (!refusal.empty()) {
        ++_context->counters.refusals;
        _context->sink.report("refused a Snort: " + refusal);
        send_refusal(socket.get(), refusal);
    }
    return true;
}

/// Gives the caller a free slot and takes its socket. Returns why it could not, or an empty string.
std::string Link::assign_slot(File &socket, const Hello &hello) {
    const LinkOptions &options = _context->options;
    if (hello.kind != MessageKind::hello)
        return "it does not speak the dpdkring protocol";
    if (hello.version != protocol_version)
        return fmt::format("the DAQ module speaks version {} and the graph version {}; install "
                           "both from one release",
                           hello.version, protocol_version);
    if (hello.ring_layout != Channel::ring_layout)
        return "the DAQ module and the graph were built for DPDKs whose rings differ";
    if (hello.is_inline && options.share == Share::copy)
        return "with SHARE copy, every Snort must be passive";
    if (!hello.is_inline && options.is_inline)
        return "the graph is inline, and a passive Snort would drop nothing; start Snort with -Q, "
               "or give ToSnort INLINE false";
    if (hello.wants_labels && !options.has_labels)
        return "the graph has no FlowClassifier, and so no flows to pass on";

    for (const auto &lane : _lanes) {
        lane->check_connections();
        if (!lane->has_free_slot())
            continue;
        try {
            // The pools are mapped only now, when the host has made its own pools too.
            if (_context->map.shares().empty())
                _context->map = PoolMap::of_all_pools();
            lane->attach(std::move(socket), hello);
            return {};
        } catch (const std::exception &error) {
            return error.what();
        }
    }
    return fmt::format("the graph is set for SNORTS {}, and has no seat left", options.snorts);
}

} // namespace weir::io::snort
