#include <click/config.h>
#include "extractfiles.hh"
#include <fmt/format.h>
#include <filesystem>
#include "../output/destinationarg.hh"
#include "../output/graphfiles.hh"
#include "../output/livesink.hh"
#include "../output/output.hh"
#include "engine/core/summary.hh"
#include "output/files/file_store.hh"
CLICK_DECLS

int ExtractFiles::configure(Vector<String> &conf, ErrorHandler *errh) {
    String directory;
    Args args(conf, this, errh);
    if (read_event(args)
            .read_p("DIRECTORY", AnyArg(), directory)
            .read("DISK", weir::host::SizeArg(), _limits.bytes)
            .read("CAPACITY", _limits.files)
            .read("RANGE_MEMORY", weir::host::SizeArg(), _range_memory)
            .read("RANGE_TIMEOUT", weir::host::SpanArg(), _settings.range_timeout)
            .read("POST_DATA", _settings.takes_post_data)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (!cp_unquote(directory).empty() &&
        !weir::host::DestinationArg::parse(directory, _path, args))
        return errh->error("DIRECTORY is not a file name");
    if (_limits.bytes == 0 || _limits.files == 0)
        return errh->error(
            "DISK and CAPACITY must be more than 0; to store nothing, name no directory");
    if (_path == "-" || _path.starts_with("unix://"))
        return errh->error("files cannot go to standard output or a socket; name a directory");
    return 0;
}

int ExtractFiles::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || read_any_stream(errh) < 0)
        return -1;
    if (_path.empty())
        return 0;
    return weir::host::guarded(errh, [&] {
        const std::string path = weir::host::to_std(_path);
        const std::string any_content = path + "/" + std::string(2 * sizeof(weir::Sha256), '0');
        if (weir::host::graph_reads(*this, any_content))
            throw std::runtime_error(path + " holds the input; give the files another directory");
        if (std::error_code ignored;
            std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored))
            throw std::runtime_error(path + " is not a directory");
        if (const Element *writer = weir::host::dump_within(*this, path))
            throw std::runtime_error(
                fmt::format("{} writes within {}, which is only for extracted files",
                            writer->name().c_str(), path));
        _directory = std::make_shared<weir::output::ContentDirectory>(
            path, _limits, weir::host::notifier_for(*this));
    });
}

void ExtractFiles::declare(weir::Subscription &subscription) const {
    subscription.acts = true;
    // A file that is open when its flow is ignored is logged at the flow's end.
    subscription.keeps_state = subscription.outlasts_ignore = true;
}

weir::NodeId ExtractFiles::join(weir::Plan &plan, weir::NodeId parent) {
    return weir::add_layer_client(plan, parent, subscription(),
                                  {weir::FileExtractor::protocols(), std::nullopt});
}

std::unique_ptr<weir::Subscriber> ExtractFiles::make_subscriber(const weir::Options &options) {
    constexpr unsigned range_percent = 25;
    _settings.is_inline = options.flows.forwarding;
    if (!_settings.range_budget)
        _settings.range_budget = std::make_shared<weir::RangeBudget>(
            _range_memory != 0 ? _range_memory
                               : options.memory_share(range_percent) * options.threads);
    return std::make_unique<weir::FileExtractor>(_directory ? make_store(options) : nullptr,
                                                 _settings, options.flows.capacity,
                                                 _counters.add());
}

std::unique_ptr<weir::ContentStore> ExtractFiles::make_store(const weir::Options &options) {
    const uint64_t buffers =
        std::min(64 * weir::mebibyte / options.threads, options.memory_share(5));
    std::unique_ptr<weir::output::SpoolAccess> spool;
    if (weir::host::is_live(*this)) {
        auto queued = std::make_unique<weir::output::QueuedSpool>(_directory, 2 * buffers,
                                                                  weir::host::notifier_for(*this));
        _queues.push_back({queued->queue(), queued->status()});
        spool = std::move(queued);
    } else {
        spool = std::make_unique<weir::output::DirectSpool>(
            _directory,
            [owner = owner()](const std::string &fault) { weir::host::fail_run(**owner, fault); });
    }
    return std::make_unique<weir::output::FileStore>(_directory, std::move(spool), buffers);
}

void ExtractFiles::cleanup(CleanupStage stage) {
    bool has_failed = false;
    for (const Queue &queue : _queues) {
        queue.commands->close();
        has_failed |= queue.status->has_failed;
    }
    if (has_failed || lost_files() != 0)
        weir::host::fail_run(*this, fmt::format("writing to {} failed; {} of the files that were "
                                                "logged as stored are missing",
                                                _path.c_str(), lost_files()));
    try {
        if (_directory && stage == CLEANUP_ROUTER_INITIALIZED && weir::host::has_run(*this))
            _directory->start();
    } catch (const std::exception &error) {
        weir::host::fail_run(*this, error.what());
    }
    if (stage == CLEANUP_ROUTER_INITIALIZED && !_quiet && !has_heir() &&
        weir::host::has_run(*this) && !weir::host::run_failed())
        print_summary();
}

void ExtractFiles::print_summary() const {
    using weir::FileCounters;
    const std::string stored =
        _directory ? fmt::format("{} stored in {}", _counters.total<&FileCounters::stored>(),
                                 _path.c_str())
                   : "none stored, since no directory (FILES) was given";
    click_chatter("%s: %s seen, %s truncated, %s", name().c_str(),
                  weir::counted(_counters.total<&FileCounters::records>(), "file").c_str(),
                  std::to_string(_counters.total<&FileCounters::truncated>()).c_str(),
                  stored.c_str());
}

std::function<void()> ExtractFiles::reload() {
    if (_directory)
        _directory->count();
    return {};
}

std::function<void()> ExtractFiles::inherit(EventElement &old) {
    return inherit_members(old, &ExtractFiles::_directory, &ExtractFiles::_queues,
                           &ExtractFiles::_counters);
}

uint64_t ExtractFiles::lost_files() const {
    uint64_t files = 0;
    for (const Queue &queue : _queues)
        files += queue.commands->lost() + queue.status->lost;
    return files;
}

void ExtractFiles::add_handlers() {
    using weir::FileCounters;
    weir::host::add_counter<&FileCounters::records>(*this, "count", _counters);
    weir::host::add_counter<&FileCounters::truncated>(*this, "truncated", _counters);
    weir::host::add_counter<&FileCounters::joined>(*this, "joined", _counters);
    weir::host::add_counter<&FileCounters::dropped>(*this, "dropped", _counters);
    weir::host::add_counter<&FileCounters::conflicts>(*this, "conflicts", _counters);
    weir::host::add_counter<&FileCounters::abandoned>(*this, "abandoned", _counters);
    weir::host::add_counter<&FileCounters::not_stored>(*this, "not_stored", _counters);
    weir::host::add_report<&ExtractFiles::lost>(*this, "lost");
    weir::host::add_report<&ExtractFiles::disk_used>(*this, "disk_used");
    weir::host::add_report<&ExtractFiles::directory>(*this, "directory");
    weir::host::add_report<&ExtractFiles::reference>(*this, "reference");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ExtractFiles)
