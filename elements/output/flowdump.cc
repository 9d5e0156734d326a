#include <click/config.h>
#include "flowdump.hh"
#include "destinationarg.hh"
#include "graphfiles.hh"
#include "livesink.hh"
#include "output.hh"
#include "output/captures/flow_capture_sink.hh"
CLICK_DECLS

int FlowDump::configure(Vector<String> &conf, ErrorHandler *errh) {
    String directory;
    Args args(conf, this, errh);
    if (read_event(args)
            .read_p("DIRECTORY", AnyArg(), directory)
            .read("MEMORY", weir::host::SizeArg(), _memory)
            .read("DISK", weir::host::SizeArg(), _disk)
            .complete() < 0)
        return -1;
    if (!cp_unquote(directory).empty() &&
        !weir::host::DestinationArg::parse(directory, _path, args))
        return errh->error("DIRECTORY is not a file name");
    if (_disk == 0)
        return errh->error("DISK must be more than 0; to save nothing, name no directory");
    if (_path == "-" || _path.starts_with("unix://"))
        return errh->error("captures cannot go to standard output or a socket; name a directory");
    return 0;
}

int FlowDump::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (!parent())
        return errh->error("name a filter's event, such as the 'alert' of a SnortRules");
    if (!is_enabled())
        return 0;
    if (!parent()->is_enabled())
        errh->warning("'%s' has no rules, so no flow will be saved in %s", parent()->name().c_str(),
                      _path.c_str());
    return weir::host::guarded(errh, [&] {
        const std::string path = weir::host::to_std(_path);
        if (weir::host::graph_reads(*this, path + "/1-1.pcap"))
            throw std::runtime_error(path +
                                     " holds the input; give the captures another directory");
        _directory = std::make_shared<weir::output::CaptureDirectory>(
            path, _disk, weir::host::notifier_for(*this));
    });
}

std::shared_ptr<weir::output::SinkQueue> FlowDump::make_queue(uint64_t memory) {
    using weir::output::SinkQueue;
    auto sink = std::make_unique<weir::output::FlowCaptureSink>(_directory);
    if (!weir::host::is_live(*this))
        return std::make_shared<SinkQueue>(std::move(sink), weir::output::Overflow::wait);
    const weir::output::Destination destination(weir::host::to_std(_path));
    auto queue = std::make_shared<SinkQueue>(
        weir::host::live_sink(*this, destination, std::move(sink)), weir::output::Overflow::drop);
    queue->set_capacity(memory); // one flow may bring all that is kept
    return queue;
}

std::unique_ptr<weir::Subscriber> FlowDump::make_subscriber(const weir::Options &options) {
    constexpr unsigned memory_percent = 20;
    const uint64_t memory = options.memory_limit(_memory, memory_percent);
    const std::shared_ptr<weir::output::SinkQueue> queue = _queues.emplace_back(make_queue(memory));
    const auto check = [owner = owner(), queue, path = weir::host::to_std(_path)] {
        weir::host::report_trouble(**owner, *queue, path);
    };
    const auto warn = [once = _eviction_warning, notify = weir::host::notifier_for(*this)] {
        std::call_once(*once, notify,
                       "the packets that are kept have reached the MEMORY cap, so a flow that "
                       "alerts late may be saved without its start");
    };
    return std::make_unique<weir::output::FlowRecorder>(
        weir::output::FlowRecorder::Output{_directory, queue, check, warn}, memory, options,
        _counters.add());
}

void FlowDump::cleanup(CleanupStage stage) {
    for (const auto &queue : _queues) {
        if (stage == CLEANUP_ROUTER_INITIALIZED && weir::host::has_run(*this))
            queue->start();
        weir::host::close_queue(*this, *queue, weir::host::to_std(_path));
    }
}

std::function<void()> FlowDump::reload() {
    if (_directory)
        _directory->count();
    return {};
}

std::string FlowDump::lost() const {
    uint64_t packets = 0;
    for (const auto &queue : _queues)
        packets += queue->lost();
    return std::to_string(packets);
}

void FlowDump::add_handlers() {
    using weir::output::RecorderCounters;
    weir::host::add_counter<&RecorderCounters::saved>(*this, "count", _counters);
    weir::host::add_counter<&RecorderCounters::partial>(*this, "partial", _counters);
    weir::host::add_counter<&RecorderCounters::cut>(*this, "cut", _counters);
    weir::host::add_counter<&RecorderCounters::refused>(*this, "refused", _counters);
    weir::host::add_counter<&RecorderCounters::evictions>(*this, "evictions", _counters);
    weir::host::add_report<&FlowDump::lost>(*this, "lost");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowDump)
