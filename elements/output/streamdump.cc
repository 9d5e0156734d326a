#include <click/config.h>
#include "streamdump.hh"
#include "../base/hotswap.hh"
#include "../base/perengine.hh"
#include "../base/support.hh"
#include "destinationarg.hh"
#include "engine/event/stream_adapter.hh"
#include "graphfiles.hh"
#include "livesink.hh"
#include "output/streams/stream_store.hh"
CLICK_DECLS

int StreamDump::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("DIRECTORY", weir::host::DestinationArg(), _path).complete();
}

int StreamDump::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || read_any_stream(errh) < 0)
        return -1;
    if (_path == "-")
        return errh->error("streams cannot go to standard output; name a directory");
    if (_path.starts_with("unix://"))
        return errh->error("streams cannot go to a socket; name a directory");
    return weir::host::guarded(errh, [&] {
        const std::string path = weir::host::to_std(_path);
        const std::string any_stream = path + "/010.000.000.001.40000-010.000.000.002.00080";
        if (weir::host::graph_reads(*this, any_stream))
            throw std::runtime_error(path + " holds the input; give the streams another directory");
        _hole_list.reserve(path + "/" + weir::output::StreamDirectory::hole_list_name);
        _directory = std::make_shared<weir::output::StreamDirectory>(path);
        if (!weir::host::is_swapping(*this) && _directory->holds_streams())
            errh->warning("%s already holds streams; a name that is taken gets c1, c2 ... added",
                          _path.c_str());
    });
}

weir::EventSet StreamDump::also_needs() const {
    return names_nested_stream() ? weir::EventSet() : weir::output::StreamStore::needs();
}

std::unique_ptr<weir::Subscriber> StreamDump::make_subscriber(const weir::Options &options) {
    if (!parent())
        return make_store(options);
    return std::make_unique<weir::StreamAdapter>(
        options, [this](const weir::Options &adapted) { return make_store(adapted); });
}

std::unique_ptr<weir::Subscriber> StreamDump::make_store(const weir::Options &options) {
    return std::make_unique<weir::output::StreamStore>(
        make_writer(options),
        [owner = owner()](const std::string &fault) { weir::host::fail_run(**owner, fault); },
        options, weir::output::StreamStore::default_buffer_size / options.threads);
}

std::unique_ptr<weir::output::StreamWriter> StreamDump::make_writer(const weir::Options &options) {
    if (!weir::host::is_live(*this))
        return std::make_unique<weir::output::StreamFiles>(_directory, options.flows.capacity);
    const auto queue = std::make_shared<weir::output::SinkQueue>(
        weir::host::live_sink(
            *this, weir::output::Destination(weir::host::to_std(_path)),
            std::make_unique<weir::output::StreamFileSink>(_directory, options.flows.capacity)),
        weir::output::Overflow::drop);
    queue->set_capacity(
        std::min<uint64_t>(2 * weir::output::StreamStore::default_buffer_size / options.threads,
                           options.memory_share(10)));
    _queues.push_back(queue);
    return std::make_unique<weir::output::QueuedStreams>(
        weir::output::Log(queue, [owner = owner(), queue, path = weir::host::to_std(_path)] {
            weir::host::report_trouble(**owner, *queue, path);
        }));
}

void StreamDump::cleanup(CleanupStage stage) {
    for (const auto &queue : _queues)
        weir::host::close_queue(*this, *queue, weir::host::to_std(_path));
    _hole_list.close(stage);
    try {
        if (stage == CLEANUP_ROUTER_INITIALIZED && weir::host::has_run(*this))
            _directory->start();
    } catch (const std::exception &error) {
        weir::host::fail_run(*this, error.what());
    }
}

std::string StreamDump::lost() const {
    uint64_t pieces = 0;
    for (const auto &queue : _queues)
        pieces += queue->lost();
    return std::to_string(pieces);
}

std::function<void()> StreamDump::reload() {
    _directory->reopen_hole_list();
    return {};
}

void StreamDump::add_handlers() {
    using Counts = weir::output::StreamDirectory::Counts;
    weir::host::add_report<&StreamDump::count<&Counts::files>>(*this, "files");
    weir::host::add_report<&StreamDump::count<&Counts::bytes>>(*this, "bytes");
    weir::host::add_report<&StreamDump::count<&Counts::holes>>(*this, "holes");
    weir::host::add_report<&StreamDump::lost>(*this, "lost");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StreamDump)
