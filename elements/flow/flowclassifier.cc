#include <click/config.h>
#include "flowclassifier.hh"
#include <click/bitvector.hh>
#include <click/handlercall.hh>
#include <click/master.hh>
#include <algorithm>
#include <future>
#include <random>
#include "../base/eventelement.hh"
#include "../base/support.hh"
#include "../base/eventdispatcher.hh"
#include "../base/hotswap.hh"
#include "../base/topology.hh"
#include "chainplan.hh"
#include "timeouts.hh"
#include "io/dpdk/symmetric_rss.hh"
#include "engine/core/summary.hh"
#include "base/machine_memory.hh"
#include "output/sink/shutdown.hh"
#include "io/threads/address_hash.hh"
#include "io/threads/share.hh"
#include "weir/memory_gauge.hh"
CLICK_DECLS

using weir::host::ChainThread;
using weir::host::ChoiceArg;
using weir::host::SizeArg;
using weir::host::SpanArg;

namespace {
/// On a live link, every connection that ends without two acknowledged FINs waits this long.
constexpr weir::Time live_inspected_timeout = 24 * 3600 * weir::second;

enum class Checksums : uint8_t { ignore, count, require };

// Sets symmetric RSS on a FromDPDKDevice's port. FastClick keeps the driver's default key, which
// sends a flow's two directions to different queues.
void steer_dpdk_port(Element &source, ErrorHandler *errh) {
    uint16_t port = 0;
    if (!IntArg().parse(HandlerCall::call_read(&source, "device"), port))
        return;
    if (const std::string reason = weir::io::make_rss_symmetric(port); !reason.empty())
        errh->warning("cannot set symmetric RSS on DPDK port %u: %s; unless the device keeps each "
                      "flow in one queue by itself, use MAXTHREADS 1",
                      port, reason.c_str());
}

/// Whether the graph has chosen a timeout for connections, other than never.
bool sets_tcp_timeouts(const weir::FlowOptions &flows) {
    using Flows = weir::FlowOptions;
    const auto of_tcp = {&Flows::tcp_timeout, &Flows::handshake_timeout, &Flows::closed_timeout};
    return std::any_of(of_tcp.begin(), of_tcp.end(), [&](weir::Time Flows::*timeout) {
        return flows.*timeout != 0 && flows.*timeout != Flows().*timeout;
    });
}

} // namespace

int FlowClassifier::configure(Vector<String> &conf, ErrorHandler *errh) {
    namespace link = weir::link_type;
    static constexpr uint16_t links[] = {link::ethernet, link::raw_ip, link::linux_sll,
                                         link::linux_sll2, link::null};
    weir::DecodeOptions &decode = _options.decode;
    weir::FlowOptions &flows = _options.flows;
    int link_choice = 0;
    auto clock = weir::host::FrameReader::Clock::automatic;
    bool has_tunnel_id = false;
    bool has_fragment_memory = false;
    Checksums checksums = Checksums::ignore;
    if (Args(conf, this, errh)
            .read("LINK", ChoiceArg{{"auto", "ethernet", "ip", "sll", "sll2", "null"}}, link_choice)
            .read("CLOCK", ChoiceArg{{"auto", "packet", "wall"}}, clock)
            .read("INLINE", flows.forwarding)
            .read("CAPACITY", BoundedIntArg(1U, weir::FlowOptions::max_capacity), flows.capacity)
            .read("IDLE_TIMEOUT", SpanArg(), flows.idle_timeout)
            .read("TCP_TIMEOUT", SpanArg(), flows.tcp_timeout)
            .read("HANDSHAKE_TIMEOUT", SpanArg(), flows.handshake_timeout)
            .read("CLOSED_TIMEOUT", SpanArg(), flows.closed_timeout)
            .read("ACTIVE_TIMEOUT", SpanArg(), flows.active_timeout)
            .read("INSPECTED_TIMEOUT", SpanArg(), flows.inspected_timeout)
            .read_status(_has_inspected_timeout)
            .read("TUNNEL_DEPTH", BoundedIntArg(0U, weir::DecodeOptions::max_tunnel_depth),
                  decode.tunnel_depth)
            .read("TUNNEL_ID", decode.key_on_tunnel)
            .read_status(has_tunnel_id)
            .read("TEREDO_ANY_PORT", decode.teredo_on_any_port)
            .read("VLAN", decode.key_on_vlan)
            .read("INFER_ICMP_CLIENT", flows.infers_icmp_client)
            .read("CHECKSUM", ChoiceArg{{"ignore", "count", "require"}}, checksums)
            .read("FRAGMENT_TIMEOUT", SpanArg(), decode.fragment_timeout)
            .read("FRAGMENT_MEMORY", SizeArg(), decode.fragment_memory)
            .read_status(has_fragment_memory)
            .read("MEMORY", SizeArg(), _options.memory_cap)
            .read("PAINT", _settings.paint)
            .read("AGGREGATE", _settings.aggregate)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (decode.fragment_timeout == 0)
        return errh->error("FRAGMENT_TIMEOUT must be above 0, since senders reuse datagram IDs");

    if (_options.memory_cap == 0)
        _options.memory_cap = weir::default_memory_cap();
    if (!has_fragment_memory)
        decode.fragment_memory = std::max(decode.fragment_memory, _options.memory_share(5));
    if (link_choice != 0)
        _settings.frames.fix_link(links[link_choice - 1]);
    _settings.frames.set_clock(clock);
    decode.pair_tunnel_ids = !has_tunnel_id;
    decode.verify_checksums = checksums != Checksums::ignore;
    flows.require_checksums = checksums == Checksums::require;
    flows.hash_seed = uint64_t{std::random_device()()} << 32 | std::random_device()();
    return 0;
}

void FlowClassifier::adjust(weir::Options &options) const {
    options.decode = _options.decode;
    options.flows = _options.flows;
    options.memory_cap = _options.memory_cap;
    options.forest_memory = _options.memory_share(10);
}

int FlowClassifier::initialize(ErrorHandler *errh) {
    const std::vector<int> threads = weir::host::threads_of(*this);
    if (threads.size() > std::min(weir::io::max_threads, _options.flows.capacity))
        return errh->error(
            "a chain takes at most 256 threads, and needs a CAPACITY of one for each");
    _settings.frames.survey(*this);
    if (check_outputs(errh) < 0 || survey_sources(threads.size(), errh) < 0)
        return -1;
    return weir::host::guarded(errh, [&] {
        make_engines(threads);
        start_reloader();
        if (weir::host::elements_of<Element>(*this, "FlowClassifier").front() == this &&
            !weir::host::is_live(*this))
            _drain.start(*this, threads.front());
    });
}

void FlowClassifier::start_reloader() {
    for (EventElement *element : weir::host::elements_of<EventElement>(*this, "EventElement"))
        if (element->dispatcher()->chain().front() == this)
            _reloader.attach(*element);
    _reload_timer.initialize(this);
    _reload_timer.schedule_now();
}

int FlowClassifier::check_outputs(ErrorHandler *errh) {
    for (EventElement *element : weir::host::elements_of<EventElement>(*this, "EventElement"))
        if (element->injects() && noutputs() < 3 && element->dispatcher()->chain().front() == this)
            return errh->error(
                "'%s' sends packets; connect this classifier's outputs 1 (dropped) and 2 (sent)",
                element->declaration().c_str());
    return 0;
}

int FlowClassifier::survey_sources(size_t threads, ErrorHandler *errh) {
    const std::vector<Element *> sources = weir::host::sources_of(*this);
    for (Element *element : sources) {
        Bitvector used(master()->nthreads(), false);
        element->get_spawning_threads(used, true, 0);
        if (threads > 1 && static_cast<size_t>(used.weight()) != threads)
            return errh->error("several threads feed this chain, but '%s' does not use them all; "
                               "give each source the same THREADS, or its own FlowClassifier",
                               element->declaration().c_str());
        if (threads > 1 && element->cast("FromDPDKDevice"))
            steer_dpdk_port(*element, errh);
        const auto *source = static_cast<SourceElement *>(element->cast("SourceElement"));
        if (source && source->classifies() && sources.size() == 1 && is_pushed_by(*element))
            _settings.upstream = source;
        if (source && source->is_reliable() && sources.size() == 1)
            _options.flows.reliable_source = true;
        if (!source || _settings.frames.always_uses_wall_clock())
            continue;
        if (source->is_live())
            _settings.live_sources.push_back(source);
        else
            _shares_capture = threads > 1 && sources.size() == 1;
    }
    if (threads > 1 && !_shares_capture)
        _settings.split_watch = std::make_shared<weir::io::SplitWatch>();
    return 0;
}

/// Whether the packets of `source` get here within its call of `push`.
bool FlowClassifier::is_pushed_by(Element &source) {
    weir::host::Queues queues;
    queues.watch(weir::host::upstream_of(*this));
    return queues.empty() && weir::host::threads_of(*this) == weir::host::threads_of(source);
}

/// The options of the engine of one thread.
weir::Options FlowClassifier::engine_options(uint32_t engine, uint32_t engines) {
    weir::Options totals = chain_options();
    totals.gauge = weir::process_gauge();
    totals.lost_flows = lost_flows_for(totals);
    if (!_has_inspected_timeout)
        totals.flows.inspected_timeout = default_inspected_timeout();
    if (_settings.upstream)
        for (const weir::host::Timeout &timeout : weir::host::timeouts)
            totals.flows.*timeout.member = 0;
    for (const Element *other : weir::host::elements_of<Element>(*this, "FlowClassifier"))
        totals.chain += other->eindex() < eindex();
    weir::Options options = weir::io::share_of(totals, engine, engines);
    options.follower = _shares_capture ? &_followers[engine] : nullptr;
    return options;
}

void FlowClassifier::make_plan() {
    _plan = weir::host::plan_of(chain());
    _element_nodes = _plan.nodes().size();
    _blocks.complete(_plan, *this);
}

void FlowClassifier::make_engines(const std::vector<int> &threads) {
    _settings.classifier = this;
    _settings.last_stage = chain().back();
    _settings.listeners = listeners();
    _settings.sends_singly = weir::host::feeds_unbatched_element(*this);
    _settings.flags_offset = weir::anno::flags_offset(*this);
    if (weir::host::has_header_elements(*this))
        _settings.headers = std::make_shared<weir::host::HeaderMarker>(
            weir::host::HeaderMarker::follows_ip_element(*this));
    if (_shares_capture)
        _followers.resize(threads.size());
    make_plan();

    FlowClassifier *old = find_predecessor(threads.size());
    std::vector<std::shared_ptr<weir::Revision>> revisions;
    std::vector<const weir::Engine *> engines;
    for (uint32_t i = 0; i < threads.size(); ++i) {
        const weir::Options options = engine_options(i, threads.size());
        const auto engine = old ? old->_threads.all()[i]->shared_engine()
                                : std::make_shared<weir::Engine>(options, _plan);
        if (old)
            revisions.push_back(engine->prepare(options, _plan));
        _threads.add(threads[i],
                     std::make_unique<ChainThread>(_settings, engine, options, _plan, threads[i]));
        engines.push_back(engine.get());
    }
    for (ChainElement *member : chain())
        member->attach(engines);
    if (old) {
        _swap.emplace(Swap{old, std::move(revisions), {*this, _plan, *old, old->_plan}});
    } else {
        weir::host::register_chain(*this);
        take_charge();
    }
}

int FlowClassifier::load(Element &element, const Load &load, ErrorHandler *errh) {
    return _reloader.load({&element, load}, weir::host::is_live(*this), errh);
}

weir::Time FlowClassifier::default_inspected_timeout() const {
    // A passive chain keeps to the TCP timeouts that its graph sets. An inline one does not, since
    // it would have to block a connection that went on after such a timeout.
    if (sets_tcp_timeouts(_options.flows) && !_options.flows.forwarding)
        return 1; // 1 ns, so it never extends the other timeouts
    const bool is_live =
        _settings.frames.always_uses_wall_clock() || !_settings.live_sources.empty();
    return is_live ? live_inspected_timeout : 0;
}

/// Lets the functions behind the chain raise their last events.
void FlowClassifier::conclude() {
    _settings.is_running = false;
    for (ChainListener *listener : listeners())
        listener->conclude();
}

void FlowClassifier::cleanup(CleanupStage stage) {
    weir::host::withdraw_chain(*this);
    if (stage == CLEANUP_ROUTER_INITIALIZED && _has_flows) {
        const weir::EndReason reason =
            weir::host::is_swapping(*this) ? weir::EndReason::reload : weir::EndReason::shutdown;
        // The functions behind the chain hear of every end before they are let go.
        _settings.is_running = false;
        if (holds_ends())
            flush(reason);
        conclude();
        for (const auto &thread : _threads.all())
            thread->engine().stop_holding_ends();
        flush(reason);
        if (!_quiet)
            click_chatter("%s: %s", name().c_str(), weir::summary_of(counters()).c_str());
        report_unknown_links();
    }
    _reloader.stop();
    // Destroy the subscribers now. They refer to elements that may be destroyed before this one.
    if (!_threads.all().empty())
        weir::host::with_engines_still([this] {
            for (ChainElement *member : chain())
                member->attach({});
            _swap.reset();
            _threads.clear();
        });
    _blocks.close(stage);
}

void FlowClassifier::report_unknown_links() {
    std::set<uint16_t> links;
    for (const auto &thread : _threads.all())
        links.insert(thread->engine().unknown_links().begin(),
                     thread->engine().unknown_links().end());
    if (links.empty())
        return;
    const weir::Counters totals = counters();
    const uint64_t skipped = totals.of(weir::Anomaly::unknown_link);
    const std::string text = weir::describe_unknown_links(links, skipped);
    if (skipped == totals.packets)
        weir::host::fail_run(*this, text);
    else
        click_chatter("%s: %s", name().c_str(), text.c_str());
}

// Ending a capture's flows can take as long as reading it, so the engines do it side by side.
void FlowClassifier::finish(weir::EndReason reason) {
    const weir::output::FinalFlush final_flush;
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < _threads.all().size(); ++i)
        others.push_back(
            std::async([this, i, reason] { _threads.all()[i]->engine().finish(reason); }));
    _threads.all().front()->engine().finish(reason);
    for (std::future<void> &other : others)
        other.get();
}

void FlowClassifier::flush(weir::EndReason reason) {
    std::vector<weir::host::PacketList> sent(_threads.all().size());
    weir::host::with_engines_still([&] {
        finish(reason);
        for (size_t i = 0; i < sent.size(); ++i)
            _threads.all()[i]->collect_sent(sent[i]);
    });
    for (size_t i = 0; i < sent.size(); ++i)
        _threads.all()[i]->complete(sent[i]);
}

void FlowClassifier::end_classified(const weir::Ending &ending, std::string_view app_proto,
                                    std::string_view former_app_proto) {
    if (!_settings.upstream)
        return;
    call([&](weir::Engine &engine) { engine.end(ending, app_proto, former_app_proto); });
    weir::host::PacketList none;
    _threads.own().complete(none);
}

void FlowClassifier::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void FlowClassifier::push_batch(int, PacketBatch *batch) {
    // A FromStream pushes its last packets while the graph is being cleaned up.
    if (_threads.all().empty())
        return batch->kill();
    _threads.own().push(batch);
}

void FlowClassifier::run_timer(Timer *timer) {
    if (_drain.run_timer(timer))
        return;
    if (timer != &_reload_timer)
        return _threads.own().tick();
    _reloader.poll();
    _reload_timer.schedule_after_msec(weir::host::Reloader::poll_msec);
}

void FlowClassifier::begin_block(const std::vector<weir::Time> &stamps) {
    if (_shares_capture)
        _threads.own().begin_block(stamps);
}

void FlowClassifier::end_block() {
    if (_shares_capture)
        _threads.own().end_block();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowClassifier)
ELEMENT_MT_SAFE(FlowClassifier)
