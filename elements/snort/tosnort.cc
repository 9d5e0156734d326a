#include <click/config.h>
#include "tosnort.hh"
#include <click/standard/scheduleinfo.hh>
#include <fmt/format.h>
#include "../base/annotations.hh"
#include "../base/support.hh"
#include "../flow/flowclassifier.hh"
#include "../base/hotswap.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::to_click;
using weir::host::to_std;
using weir::io::snort::LinkCounters;
using weir::io::snort::LinkOptions;

namespace {

/// The listener is shared between graphs, so that a hot-swap that fails does not remove the running
/// graph's socket.
std::shared_ptr<weir::io::snort::Listener> listener_for(const LinkOptions &options) {
    static weir::host::HotswapRegistry<weir::io::snort::Listener> listeners;
    const weir::io::snort::Access &access = options.access;
    return listeners.get(fmt::format("{}:{}:{}", access.user, access.group, options.socket),
                         [&] { return weir::io::snort::Listener(options.socket, access); });
}

} // namespace

int ToSnort::configure(Vector<String> &conf, ErrorHandler *errh) {
    String socket = weir::io::snort::default_socket;
    String user;
    String group;
    bool wait = false;
    bool wait_given = false;
    if (Args(conf, this, errh)
            .read_p("SOCKET", FilenameArg(), socket)
            .read("USER", user)
            .read("GROUP", group)
            .read("SNORTS", BoundedIntArg(1U, LinkOptions::max_snorts), _options.snorts)
            .read("SHARE", ChoiceArg{{"split", "copy"}}, _options.share)
            .read("METADATA", ChoiceArg{{"off", "checked", "thesis"}}, _options.metadata)
            .read("OFFLOAD", _options.offload)
            .read("DEPTH", weir::host::SizeArg(), _options.depth)
            .read("SKIP_IGNORED", _skip_ignored)
            .read("FAIL", ChoiceArg{{"closed", "open"}}, _options.fail)
            .read("WAIT", wait)
            .read_status(wait_given)
            .read("CAPACITY", BoundedIntArg(1U, LinkOptions::max_capacity), _options.capacity)
            .read("TIMEOUT", weir::host::SpanArg(), _options.timeout)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (_options.timeout < 10 * weir::millisecond)
        return errh->error("TIMEOUT must be at least 10ms");
    _options.socket = to_std(socket);
    _options.access = {to_std(user), to_std(group)};
    if (wait_given)
        _wait = wait;
    return 0;
}

int ToSnort::check_place(ErrorHandler *errh) {
    for (const ToSnort *other : weir::host::elements_of<ToSnort>(*this, "ToSnort"))
        if (other->eindex() < eindex() && other->_options.socket == _options.socket)
            return errh->error("'%s' has this SOCKET already", other->name().c_str());
    const Bitvector threads = get_passing_threads();
    if (threads.weight() > 1)
        return errh->error(
            "one thread must feed it; set THREADS to 1, and share the load by SNORTS");
    if (threads.weight() == 1 && !threads[router()->home_thread_id(this)])
        return errh->error("one thread must feed it, and StaticThreadSched must put it there");
    return weir::host::guarded(errh, [&] { _upstream.survey(*this); });
}

int ToSnort::initialize(ErrorHandler *errh) {
    if (check_place(errh) < 0)
        return -1;
    _options.wait = _wait.value_or(_upstream.has_files());
    if (_options.wait && !_upstream.has_files())
        return errh->error("WAIT needs a FromCapture or FromDump upstream");
    _options.flow_slots = _upstream.classifier().chain_options().flows.capacity;
    if (weir::host::guarded(errh, [&] { _link.emplace(_options, _sink, listener_for(_options)); }) <
        0)
        return -1;

    ScheduleInfo::initialize_task(this, &_task, false, errh);
    add_select(_link->descriptor(), SELECT_READ);
    if (_options.wait)
        _upstream.pause();
    _sink.report("waiting for Snort on " + _options.socket);
    return 0;
}

void ToSnort::cleanup(CleanupStage stage) {
    if (!_link)
        return;
    remove_select(_link->descriptor(), SELECT_READ);
    _link->close(/*may_return=*/weir::host::is_swapping(*this));
    const LinkCounters &n = _link->counters();
    if (stage == CLEANUP_ROUTER_INITIALIZED)
        _sink.report(
            fmt::format("sent {}: passed {}, blocked {}, dropped {}, bypassed {}; injected {}",
                        n.sent, n.passed, n.blocked, n.dropped, n.bypassed, n.injected));
    _link.reset();
}

void ToSnort::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ToSnort::push_batch(int, PacketBatch *batch) {
    namespace anno = weir::anno;
    const FlowClassifier &classifier = _upstream.classifier();
    const weir::Time wall_time = classifier.wall_time();
    for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
        next = packet->next();
        const uint8_t flags = packet->anno_u8(anno::flags_offset);
        weir::io::snort::Offer offer;
        offer.packet = packet;
        offer.frame = classifier.frame_of(*packet, wall_time);
        offer.own_buffer = packet->shared() ? nullptr : packet->buffer();
        offer.flow = static_cast<weir::FlowId>(packet->anno_u64(anno::flow_id_offset));
        offer.direction = flags & anno::from_server ? weir::to_client : weir::to_server;
        offer.in_flow = flags & anno::in_flow;
        offer.first = flags & anno::first;
        offer.skip = _skip_ignored && (flags & anno::ignored);
        _link->submit(offer);
    }
    drive();
    if (_options.wait && _link->is_congested())
        _upstream.pause();
}

void ToSnort::announce(const weir::Flow &flow, bool ended) {
    _link->announce(flow, ended);
    _task.reschedule();
}

bool ToSnort::run_task(Task *) {
    drive();
    return true;
}

void ToSnort::selected(int, int) {
    _link->serve();
    drive();
}

void ToSnort::drive() {
    if (_link->poll())
        _task.reschedule();
    _sink.flush();
    if (!_options.wait)
        return;
    if (!_link->is_congested())
        _upstream.resume();
    hold_driver(_link->counters().in_flight() != 0);
}

/// Keeps the driver running while verdicts are outstanding. The source asks it to stop after its
/// last packet, which is before the last verdict.
void ToSnort::hold_driver(bool hold) {
    if (std::exchange(_holding, hold) != hold)
        router()->adjust_runcount(hold ? 1 : -1);
}

void ToSnort::add_link_handler(const char *name, size_t offset) {
    const ReadHandlerCallback read = [](Element *element, void *at) {
        const LinkCounters &counters = static_cast<ToSnort *>(element)->_link->counters();
        const weir::Bytes bytes{reinterpret_cast<const uint8_t *>(&counters), sizeof counters};
        return to_click(fmt::to_string(bytes.load<uint64_t>(reinterpret_cast<uintptr_t>(at))));
    };
    add_read_handler(String(name), read, reinterpret_cast<const void *>(offset));
}

void ToSnort::add_handlers() {
    add_link_handler("sent", offsetof(LinkCounters, sent));
    add_link_handler("passed", offsetof(LinkCounters, passed));
    add_link_handler("blocked", offsetof(LinkCounters, blocked));
    add_link_handler("dropped", offsetof(LinkCounters, dropped));
    add_link_handler("bypassed", offsetof(LinkCounters, bypassed));
    add_link_handler("offloaded", offsetof(LinkCounters, offloaded));
    add_link_handler("skipped", offsetof(LinkCounters, skipped));
    add_link_handler("overflows", offsetof(LinkCounters, overflows));
    add_link_handler("uninspected", offsetof(LinkCounters, uninspected));
    add_link_handler("checked", offsetof(LinkCounters, checked));
    add_link_handler("strays", offsetof(LinkCounters, strays));
    add_link_handler("copies", offsetof(LinkCounters, copies));
    add_link_handler("injected", offsetof(LinkCounters, injected));
    add_link_handler("refusals", offsetof(LinkCounters, refusals));
    add_read_handler("in_flight", [](Element *element, void *) {
        return to_click(fmt::to_string(static_cast<ToSnort *>(element)->_link->count_in_flight()));
    });
    add_read_handler("attached", [](Element *element, void *) {
        return to_click(fmt::to_string(static_cast<ToSnort *>(element)->_link->attached()));
    });
    add_read_handler("buffers", [](Element *element, void *) {
        return to_click(fmt::to_string(static_cast<ToSnort *>(element)->_link->buffers_in_use()));
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToSnort)
