#include <click/config.h>
#include "fromproxy.hh"
#include <click/bitvector.hh>
#include "../base/topology.hh"
#include "proxysource.hh"
#include "inspectstream.hh"
CLICK_DECLS

int FromProxy::configure(Vector<String> &conf, ErrorHandler *errh) {
    for (const ProxySource *source : ProxySource::all_in(*this))
        while (_outlets.size() < source->threads())
            _outlets.emplace_back(*this);
    return Args(conf, this, errh).complete();
}

int FromProxy::initialize(ErrorHandler *errh) {
    const auto feeders = weir::host::elements_of<InspectStream>(*this, "InspectStream");
    if (_outlets.empty() ||
        std::none_of(feeders.begin(), feeders.end(),
                     [&](const InspectStream *one) { return one->tap() == this; }))
        return errh->error("no InspectStream behind a FromClients names it");
    initialize_tasks(false, errh);
    for (Outlet &outlet : _outlets)
        outlet.tap->outlet = &outlet;
    return 0;
}

bool FromProxy::get_spawning_threads(Bitvector &threads, bool, int) {
    for (int thread = 0; thread < static_cast<int>(_outlets.size()); ++thread)
        threads[thread] = true;
    return true;
}

void FromProxy::take_state(Element *old, ErrorHandler *) {
    std::deque<Outlet> &old_outlets = static_cast<FromProxy *>(old)->_outlets;
    for (size_t thread = 0; thread < std::min(_outlets.size(), old_outlets.size()); ++thread) {
        Outlet &predecessor = old_outlets[thread];
        predecessor.inherited.push_back(std::move(predecessor.tap));
        for (std::shared_ptr<weir::proxy::Tap> &tap : std::exchange(predecessor.inherited, {}))
            if (tap.use_count() > 1) {
                tap->outlet = &_outlets[thread];
                _outlets[thread].inherited.push_back(std::move(tap));
            }
    }
}

void FromProxy::cleanup(CleanupStage) {
    for (Outlet &outlet : _outlets) {
        if (outlet.tap)
            outlet.inherited.push_back(outlet.tap);
        for (const std::shared_ptr<weir::proxy::Tap> &tap : outlet.inherited) {
            tap->outlet = nullptr;
            tap->passes_unseen = !_is_inline;
        }
    }
}

bool FromProxy::Outlet::inspect(weir::Bytes frame, size_t tcp_offset) {
    Packet *packet = Packet::make(frame.data, frame.size);
    if (!packet)
        return !element._is_inline;
    weir::Frame described;
    described.bytes = frame;
    described.wire_length = frame.size;
    described.time = Timestamp::now().nsecval();
    described.link = weir::link_type::ethernet;
    describe(*packet, described);
    awaited = frame.after(tcp_offset);
    weir::host::PacketList packets;
    packets.append(packet);
    element.send(packets);
    return std::exchange(awaited, {}).empty() || !element._is_inline;
}

/// The chain may have added or removed outer headers, and may send packets of its own, such as resets.
/// So a packet counts if it ends with a segment of the same size and TCP header, checksum included.
void FromProxy::note_passed(const Packet &packet) {
    constexpr size_t tcp_header_size = 20;
    const unsigned thread = click_current_cpu_id();
    if (thread >= _outlets.size())
        return;
    weir::Bytes &awaited = _outlets[thread].awaited;
    if (!awaited.empty() && packet.length() >= awaited.size &&
        std::equal(awaited.data, awaited.data + tcp_header_size,
                   packet.data() + packet.length() - awaited.size))
        awaited = {};
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromProxy)
