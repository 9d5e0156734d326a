#include <click/config.h>
#include "tosnort.hh"
#include <click/standard/scheduleinfo.hh>
#include <fmt/format.h>
#include "../base/eventdispatcher.hh"
#include "../base/hotswap.hh"
#include "../base/support.hh"
#include "../base/topology.hh"
#include "../flow/flowclassifier.hh"
#include "snortevents.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::to_click;
using weir::host::to_std;
using weir::io::snort::LinkCounters;
using weir::io::snort::LinkOptions;

int ToSnort::configure(Vector<String> &conf, ErrorHandler *errh) {
    String socket;
    String command;
    String daq_folder;
    String user;
    String group;
    bool wait = false;
    bool wait_given = false;
    bool is_inline = false;
    bool inline_given = false;
    bool command_given = false;
    bool snorts_given = false;
    if (Args(conf, this, errh)
            .read_p("SOCKET", FilenameArg(), socket)
            .read("SNORT", command)
            .read_status(command_given)
            .read("DAQ_DIR", FilenameArg(), daq_folder)
            .read("INLINE", is_inline)
            .read_status(inline_given)
            .read("USER", user)
            .read("GROUP", group)
            .read("SNORTS", BoundedIntArg(1U, LinkOptions::max_snorts), _options.snorts)
            .read_status(snorts_given)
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
            .read("QUIET", _graph.quiet)
            .complete() < 0)
        return -1;
    if (_options.timeout < 10 * weir::millisecond)
        return errh->error("TIMEOUT must be at least 10ms");
    _options.socket = socket || command_given ? to_std(socket) : weir::io::snort::default_socket;
    _options.access = {to_std(user), to_std(group)};
    if (wait_given)
        _wait = wait;
    if (inline_given)
        _inline = is_inline;
    if (!command_given)
        return 0;
    _command = to_std(command);
    return weir::host::guarded(errh, [&] { prepare_launch(to_std(daq_folder), snorts_given); });
}

void ToSnort::prepare_launch(const std::string &daq_folder, bool has_snorts) {
    namespace snort = weir::io::snort;
    const std::vector<std::string> words = snort::split_command(_command);
    if (words.empty())
        throw std::runtime_error(
            "SNORT is empty; give Snort's command, such as \"snort -c snort.conf\"");
    const snort::Command command(words, snort::snort_version(words));
    if (const std::optional<unsigned> threads = command.threads()) {
        if (*threads == 0 || *threads > LinkOptions::max_snorts)
            throw std::runtime_error("Snort's -z must be from 1 to 16");
        if (has_snorts && _options.snorts != 1 && _options.snorts != *threads)
            throw std::runtime_error("SNORTS differs from Snort's -z; give only one of them");
        _options.snorts = *threads;
    }
    snort::Command::Needs needs;
    needs.daq_folder = daq_folder.empty() ? snort::find_daq_folder(command.version()) : daq_folder;
    needs.snorts = _options.snorts;
    _launch.emplace(Stage::Launch{command, needs});
}

int ToSnort::check_place(ErrorHandler *errh) {
    for (const ToSnort *other : weir::host::elements_of<ToSnort>(*this, "ToSnort"))
        if (other->eindex() < eindex() && !_options.socket.empty() &&
            other->_options.socket == _options.socket)
            return errh->error("'%s' has this SOCKET already", other->name().c_str());
    const Bitvector threads = get_passing_threads();
    if (threads.weight() > 1)
        return errh->error(
            "one thread must feed it; set THREADS to 1, and share the load by SNORTS");
    if (threads.weight() == 1 && !threads[router()->home_thread_id(this)])
        return errh->error("one thread must feed it, and StaticThreadSched must put it there");
    return weir::host::guarded(errh, [&] { _upstream.survey(*this); });
}

int ToSnort::find_filters(ErrorHandler *errh) {
    for (SnortEvents *filter : weir::host::elements_of<SnortEvents>(*this, "SnortEvents")) {
        if (filter->inlet() != this)
            continue;
        if (&filter->dispatcher()->head() != _graph.classifier)
            return errh->error(
                "'%s' names a dispatcher of another chain than the one that feeds it",
                filter->name().c_str());
        if (const EventElement *subscriber = _launch ? nullptr : filter->alert_subscriber())
            return errh->error("'%s' needs Snort's alerts, so let ToSnort start Snort, with SNORT",
                               subscriber->declaration().c_str());
        _graph.filters.push_back(filter);
    }
    return 0;
}

/// Whether it matters to this graph that Snort can drop packets.
bool ToSnort::forwards_packets() const {
    if (_graph.classifier && _graph.classifier->chain_options().flows.forwarding)
        return true;
    if (!_graph.outlet)
        return false;
    const std::vector<Element *> later = weir::host::downstream_of(*_graph.outlet);
    const bool keeps_blocked = _graph.outlet->noutputs() > 1 &&
                               !_graph.outlet->output(1).element()->cast("Discard") &&
                               !_graph.outlet->output(1).element()->cast("Idle");
    return std::any_of(later.begin(), later.end(),
                       [](Element *element) { return weir::host::sends_packets(*element); }) ||
           keeps_blocked;
}

/// A ToSnort of a new graph takes over the stage of one with the same description.
std::string ToSnort::description() const {
    const auto all = weir::host::elements_of<ToSnort>(*this, "ToSnort");
    const LinkOptions &o = _options;
    return fmt::format("{}|{}|{}|{}|{} {} {} {} {} {} {} {} {} {} {} {} {} {}", o.socket,
                       o.access.user, o.access.group, _command,
                       _launch ? std::find(all.begin(), all.end(), this) - all.begin() : 0,
                       _launch && _launch->needs.reports_alerts, o.snorts,
                       static_cast<int>(o.share), static_cast<int>(o.metadata), o.offload, o.depth,
                       static_cast<int>(o.fail), o.wait, o.is_inline, o.has_labels, o.capacity,
                       o.timeout, o.flow_slots);
}

int ToSnort::initialize(ErrorHandler *errh) {
    if (check_place(errh) < 0)
        return -1;
    _graph.owner = this;
    _graph.sends_singly = _graph.outlet && weir::host::feeds_unbatched_element(*_graph.outlet);
    _graph.classifier = _upstream.classifier();
    _graph.flags_offset = weir::anno::flags_offset(*this);
    if (find_filters(errh) < 0)
        return -1;
    _options.wait = _wait.value_or(_upstream.has_files());
    if (_options.wait && !_upstream.has_files())
        return errh->error("WAIT needs a FromCapture or FromDump upstream");
    _options.is_inline = _inline.value_or(forwards_packets());
    _options.patient = _launch && !_options.is_inline;
    _options.has_labels = _graph.classifier != nullptr;
    if (_graph.classifier) {
        _graph.frames = _graph.classifier->frame_reader();
        _options.flow_slots = _graph.classifier->chain_options().flows.capacity;
        _graph.classifier->add_listener(*this);
        find_neighbours();
    }
    _graph.frames.survey(_graph.classifier ? static_cast<Element &>(*_graph.classifier) : *this);
    if (_launch) {
        _launch->needs.is_inline = _options.is_inline;
        // Only its alerts tell which connections an inline Snort 3 means to stop.
        _launch->needs.reports_alerts =
            !_graph.filters.empty() ||
            (_graph.classifier && _options.is_inline && _launch->command.version() == 3);
    }

    static weir::host::HotswapRegistry<Stage> stages;
    ScheduleInfo::initialize_task(this, &_task, false, errh);
    return weir::host::guarded(errh, [&] {
        _stage = stages.get(description(), [&] { return Stage(_options, _launch); });
        if (_stage->graph().owner)
            return;
        begin();
        // Once the old graph is gone, a Snort that cannot start would end the run.
        if (weir::host::is_swapping(*this))
            _stage->require_good_config();
        if (!_launch && !_graph.quiet)
            click_chatter("%s: waiting for Snort on %s", name().c_str(), _options.socket.c_str());
    });
}

/// Orders the chain's ToSnorts that have been initialised so far, each behind those that feed it.
void ToSnort::find_neighbours() {
    std::vector<ToSnort *> stages;
    for (ToSnort *other : weir::host::elements_of<ToSnort>(*this, "ToSnort"))
        if (other->_graph.classifier == _graph.classifier)
            stages.push_back(other);
    std::stable_sort(stages.begin(), stages.end(), [](const ToSnort *a, const ToSnort *b) {
        return a->_upstream.depth() < b->_upstream.depth();
    });
    for (size_t at = 0; at < stages.size(); ++at) {
        stages[at]->_previous = at == 0 ? nullptr : stages[at - 1];
        stages[at]->_next = at + 1 == stages.size() ? nullptr : stages[at + 1];
    }
}

void ToSnort::begin() {
    _stage->join(_graph);
    add_select(_stage->descriptor(), SELECT_READ);
    if (_options.wait)
        _upstream.pause();
    _task.reschedule();
}

Element *ToSnort::hotswap_element() const {
    return has_stage() ? nullptr : _stage->graph().owner;
}

void ToSnort::take_state(Element *element, ErrorHandler *) {
    auto &old = *static_cast<ToSnort *>(element);
    old.remove_select(_stage->descriptor(), SELECT_READ);
    if (_graph.classifier && &_graph.classifier->engine() != &old._graph.classifier->engine()) {
        _stage->drain();
        _stage->forget_flows();
    }
    begin();
}

void ToSnort::conclude() {
    if (!has_stage() || _has_concluded)
        return;
    if (_previous)
        _previous->conclude();
    remove_select(_stage->descriptor(), SELECT_READ);
    _stage->drain();
    // The flows that this ends may still be announced.
    pass_on_finished_flows();
    _has_concluded = true;
    _stage->poll();
    _stage->drain();
    _stage->close(/*may_return=*/weir::host::is_swapping(*this));
    pass_on_finished_flows();
}

void ToSnort::cleanup(CleanupStage stage) {
    if (has_stage()) {
        conclude();
        const LinkCounters &n = _stage->link().counters();
        if (stage == CLEANUP_ROUTER_INITIALIZED && !_graph.quiet)
            click_chatter(
                "%s: %s", name().c_str(),
                fmt::format("sent {}: passed {}, blocked {}, dropped {}, bypassed {}; injected {}",
                            n.sent, n.passed, n.blocked, n.dropped, n.bypassed, n.injected)
                    .c_str());
    }
    _stage.reset();
}

void ToSnort::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ToSnort::push_batch(int, PacketBatch *batch) {
    if (_has_concluded || !has_stage())
        return batch->kill();
    const weir::Time wall_time = _graph.frames.wall_time();
    for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
        next = packet->next();
        _stage->submit(offer_of(*packet, wall_time));
    }
    drive();
    if (_options.wait && _stage->link().is_congested())
        _upstream.pause();
}

inline weir::io::snort::Offer ToSnort::offer_of(Packet &packet, weir::Time wall_time) {
    namespace anno = weir::anno;
    weir::io::snort::Offer offer;
    offer.packet = &packet;
    offer.frame = _graph.frames.frame_of(packet, wall_time);
    // The packet's alerts are matched to it by its time.
    packet.set_timestamp_anno(Timestamp::make_nsec(offer.frame.time));
    offer.own_buffer = packet.shared() ? nullptr : packet.buffer();
    offer.paint = PAINT_ANNO(&packet);
    if (!_graph.classifier) {
        // AggregateIPFlows counts from 1, and paints the ICMP errors about a flow 2 and 3.
        offer.number = AGGREGATE_ANNO(&packet);
        offer.in_flow = offer.number != 0 && offer.paint < 2;
        offer.flow = weir::FlowId{uint64_t{offer.number % _options.flow_slots} << 28 |
                                  offer.number / _options.flow_slots};
        offer.direction = offer.paint == 1 ? weir::to_client : weir::to_server;
        offer.first = offer.in_flow && static_cast<int32_t>(offer.number - _newest_aggregate) > 0;
        _newest_aggregate = offer.first ? offer.number : _newest_aggregate;
        return offer;
    }
    const uint8_t flags = packet.anno_u8(_graph.flags_offset);
    offer.flow = anno::flow(packet);
    offer.direction = flags & anno::from_server ? weir::to_client : weir::to_server;
    offer.in_flow = flags & anno::in_flow;
    offer.first = flags & anno::first;
    offer.last = flags & anno::last;
    offer.skip = _skip_ignored && (flags & anno::ignored);
    return offer;
}

void ToSnort::after_batch(uint32_t) {
    if (_previous || _has_concluded || !has_stage())
        return;
    const std::vector<weir::Ending> endings = _graph.classifier->engine().take_endings();
    for (const weir::Ending &ending : endings)
        _stage->link().end_flow(ending);
    if (!endings.empty())
        drive();
}

void ToSnort::pass_on_finished_flows() {
    const std::vector<weir::Ending> endings = _stage->take_finished_flows();
    if (endings.empty())
        return;
    if (_next && !_next->_has_concluded) {
        for (const weir::Ending &ending : endings)
            _next->_stage->link().end_flow(ending);
        return _next->drive();
    }
    for (const weir::Ending &ending : endings)
        _graph.classifier->call([&](weir::Engine &engine) { engine.release(ending.flow); });
}

void ToSnort::announce(const weir::Flow &flow, bool ended) {
    if (_has_concluded || !has_stage())
        return;
    _stage->link().announce(flow, ended);
    _task.reschedule();
}

void ToSnort::request_reload() {
    _must_reload = true;
    _task.reschedule();
}

bool ToSnort::run_task(Task *) {
    if (_must_reload.load(std::memory_order_relaxed) && _must_reload.exchange(false))
        _stage->reload();
    drive();
    return true;
}

std::set<pid_t> ToSnort::processes() const {
    std::set<pid_t> found;
    for (const weir::io::snort::Peer &peer : _stage->link().attached())
        if (peer.process > 0)
            found.insert(peer.process);
    return found;
}

void ToSnort::selected(int, int) {
    _stage->serve();
    drive();
}

void ToSnort::drive() {
    if (_stage->poll())
        _task.reschedule();
    pass_on_finished_flows();
    if (!_options.wait)
        return;
    if (!_stage->link().is_congested())
        _upstream.resume();
    hold_driver(_stage->link().counters().in_flight() != 0 && !weir::host::run_failed());
}

/// Keeps the driver running while verdicts are outstanding. The source asks it to stop after its
/// last packet, which is before the last verdict.
void ToSnort::hold_driver(bool hold) {
    if (std::exchange(_is_holding, hold) != hold)
        router()->adjust_runcount(hold ? 1 : -1);
}

void ToSnort::add_link_handler(const char *name, size_t offset) {
    const ReadHandlerCallback read = [](Element *element, void *at) {
        const LinkCounters &counters = static_cast<ToSnort *>(element)->_stage->link().counters();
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
        return to_click(
            fmt::to_string(static_cast<ToSnort *>(element)->_stage->link().count_in_flight()));
    });
    add_read_handler("attached", [](Element *element, void *) {
        return to_click(
            fmt::to_string(static_cast<ToSnort *>(element)->_stage->link().attached().size()));
    });
    add_read_handler("restarts", [](Element *element, void *) {
        return to_click(fmt::to_string(static_cast<ToSnort *>(element)->_stage->restarts()));
    });
    add_read_handler("processes", [](Element *element, void *) {
        const std::set<pid_t> all = static_cast<ToSnort *>(element)->processes();
        return to_click(fmt::format("{}", fmt::join(all, " ")));
    });
    add_write_handler("reload", [](const String &, Element *element, void *, ErrorHandler *) {
        static_cast<ToSnort *>(element)->request_reload();
        return 0;
    });
    add_read_handler("buffers", [](Element *element, void *) {
        return to_click(
            fmt::to_string(static_cast<ToSnort *>(element)->_stage->link().buffers_in_use()));
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToSnort)
