#include <click/config.h>
#include "livefeed.hh"
#include <fmt/format.h>
#include <system_error>
#include "../base/packetlist.hh"
#include "../base/perthread.hh"
#include "../base/support.hh"
#include "../base/hotswap.hh"
#include "../base/topology.hh"
#include "engine/core/summary.hh"
CLICK_DECLS

namespace weir::host {
namespace {

constexpr uint32_t watch_msec = 100;
constexpr uint32_t watches_per_second = 1000 / watch_msec;
constexpr uint32_t seconds_between_notes = 60;

using Rings = std::vector<std::unique_ptr<io::live::Ring>>;

/// After a hot-swap, a source takes over the rings of the old source with the same name and
/// options, so no packet is lost or seen twice.
std::shared_ptr<Rings> rings_for(const SourceElement &source, const NetworkInterface &interface,
                                 const io::live::RingOptions &options) {
    static HotswapRegistry<Rings> registry;
    const auto &[size, threads, steer, promiscuous, outbound, split_tcp, low_latency] = options;
    return registry.get(fmt::format("{} {} {} {} {} {} {} {} {}", source.name().c_str(),
                                    interface.index, size, threads, static_cast<int>(steer),
                                    promiscuous, outbound, split_tcp, low_latency),
                        [&] { return io::live::Ring::open(interface, options); });
}

std::string describe(const io::live::Losses &losses) {
    std::string text = "the kernel dropped " + std::to_string(losses.drops);
    if (losses.undescribed != 0)
        text += fmt::format(", {} of them merged in a way that it cannot describe (turn off LRO, "
                            "and UDP or SCTP segmentation offload at the sender)",
                            losses.undescribed);
    return text;
}

} // namespace

io::live::RingOptions LiveFeed::defaults_for(const SourceElement &source) {
    const bool sends = graph_sends_packets(source);
    io::live::RingOptions options;
    options.outbound = !sends;
    // Snort ignores a packet whose checksum was left to the card.
    options.split_tcp = sends || !elements_of<Element>(source, "ToSnort").empty();
    options.low_latency = sends;
    return options;
}

LiveFeed::LiveFeed(SourceElement &source, std::string interface, io::live::RingOptions options)
    : _source(source), _name(std::move(interface)), _options(options), _lanes(source.lanes()),
      _timer(&source) {
    _options.threads = source.lanes();
    const std::optional<NetworkInterface> found = NetworkInterface::find(_name);
    if (!found)
        throw std::runtime_error(_name + ": no such interface");
    open(*found);
    _up = found->up;
    _timer.initialize(&source);
    _timer.schedule_after_msec(0);
}

void LiveFeed::open(const NetworkInterface &interface) {
    try {
        const auto rings = rings_for(_source, interface, _options);
        with_engines_still([&] {
            for (size_t lane = 0; lane < rings->size(); ++lane)
                _lanes[lane].successor = {rings, (*rings)[lane].get()};
        });
    } catch (const std::system_error &error) {
        // Try again later if the interface has been removed again, or if it is down, in which case
        // older kernels refuse a fan-out group.
        if (error.code() == std::errc::no_such_device ||
            (error.code() == std::errc::invalid_argument && !interface.up))
            return;
        const bool was_allowed = _index != 0 && error.code() == std::errc::operation_not_permitted;
        throw std::runtime_error(
            _name + ": " +
            (was_allowed ? "it was made again after privileges were dropped; restart, or give "
                           "DropPrivileges KEEP net_raw"
                         : error.what()));
    }
    _index = interface.index;
    _source.wake_all();
}

// Opens new rings if the interface has been removed and made again. A ring survives its interface
// going down and up, but not its removal.
void LiveFeed::watch_interface() {
    if (_watches == 0)
        announce();
    const std::optional<NetworkInterface> found = NetworkInterface::find(_name);
    try {
        if (found && found->index != _index)
            open(*found);
    } catch (const std::exception &error) {
        return fail_run(_source, error.what());
    }
    report(found && found->up && found->index == _index);
    if (++_watches % watches_per_second == 0)
        note_losses();
    _timer.schedule_after_msec(watch_msec);
}

// This waits until the driver runs. Before that, SIGTERM kills FastClick without closing the logs,
// and a script may send it as soon as it has read the message.
void LiveFeed::announce() {
    if (!_source.quiet())
        click_chatter("%s: listening on %s", _source.name().c_str(), _name.c_str());
    if (!_up)
        print_state();
}

// Reading the kernel's counters this often also keeps their 32 bits from wrapping.
void LiveFeed::note_losses() {
    Totals sum;
    with_engines_still([&] { sum = totals(); });
    if (sum.drops == _noted_drops || _watches < _next_note)
        return;
    _noted_drops = sum.drops;
    _next_note = _watches + uint64_t{seconds_between_notes} * watches_per_second;
    click_chatter("%s: losing packets on %s: so far %s", _source.name().c_str(), _name.c_str(),
                  describe(sum).c_str());
}

void LiveFeed::report(bool up) {
    if (_up.exchange(up) != up)
        print_state();
}

void LiveFeed::print_state() const {
    click_chatter("%s: %s is %s", _source.name().c_str(), _name.c_str(),
                  _up ? "up" : "down; waiting for it");
}

bool LiveFeed::push_some() {
    const unsigned index = _source.lane();
    Lane &lane = _lanes[index];
    PacketList batch;
    unsigned count = 0;
    {
        const io::Gate::Turn turn = take_turn();
        // Frames are copied, since a packet that the graph kept would otherwise stall the ring.
        for (Frame frame; count < _source.burst() && lane.ring && lane.ring->next(frame); ++count) {
            ::Packet *packet = ::Packet::make(frame.bytes.data, frame.bytes.size);
            if (!packet) {
                ++lane.totals.drops;
                continue;
            }
            SourceElement::describe(*packet, frame);
            batch.append(packet);
            ++lane.totals.packets;
            lane.totals.bytes += frame.bytes.size;
        }
        if (count == _source.burst())
            _source.task(index).fast_reschedule();
        else if (lane.successor)
            change_rings(index);
        else if (count == 0 && lane.ring)
            lane.ring->clear_error();
        set_watched(index, true);
    }
    _source.send(batch);
    return count != 0;
}

bool LiveFeed::pause() {
    set_watched(_source.lane(), false);
    return false;
}

void LiveFeed::change_rings(unsigned index) {
    Lane &lane = _lanes[index];
    set_watched(index, false);
    if (lane.ring) {
        lane.totals += lane.ring->losses();
        lane.totals.drops += lane.ring->unread();
    }
    lane.ring = std::move(lane.successor);
}

void LiveFeed::set_watched(unsigned index, bool watched) {
    Lane &lane = _lanes[index];
    if (!lane.ring || std::exchange(lane.watched, watched) == watched)
        return;
    if (watched)
        _source.watch(index, lane.ring->descriptor());
    else
        _source.unwatch(index, lane.ring->descriptor());
}

bool LiveFeed::is_behind() const {
    const Lane &lane = _lanes[_source.lane()];
    return lane.ring && lane.ring->has_more();
}

LiveFeed::Totals LiveFeed::totals() {
    Totals sum;
    for (const Lane &lane : _lanes) {
        sum.packets += lane.totals.packets;
        sum.bytes += lane.totals.bytes;
        sum += lane.totals;
        if (lane.ring)
            sum += lane.ring->losses();
    }
    return sum;
}

void LiveFeed::close(bool has_run) {
    const Totals sum = totals();
    uint64_t unread = 0;
    for (unsigned lane = 0; lane < _lanes.size(); ++lane) {
        set_watched(lane, false);
        if (const std::shared_ptr<io::live::Ring> ring = std::move(_lanes[lane].ring))
            unread += ring->unread();
    }
    if (!has_run || _source.quiet())
        return;
    std::string text =
        "read " + counted(sum.packets, "packet") + " from " + _name + "; " + describe(sum);
    if (unread != 0 && !is_swapping(_source))
        text += ", and " + std::to_string(unread) + " came too late to be read";
    click_chatter("%s: %s", _source.name().c_str(), text.c_str());
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirLiveFeed)
