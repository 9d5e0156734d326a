#include <click/config.h>
#include "streammatch.hh"
#include <filesystem>
#include "../base/support.hh"
CLICK_DECLS

int StreamMatch::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_event(args)
            .read_mp("PATTERNS", FilenameArg(), _path)
            .read("MEMORY", weir::host::SizeArg(), _memory)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    return weir::host::guarded(errh, [&] {
        const std::string name = weir::host::to_std(_path);
        _patterns = std::make_shared<const weir::PatternSet>(weir::read_patterns(name), name);
    });
}

int StreamMatch::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::data)
        return errh->error("'%s' carries no stream; name a dispatcher's 'data' event",
                           event_name().c_str());
    return 0;
}

bool StreamMatch::reads(const String &path) const {
    std::error_code missing;
    return std::filesystem::equivalent(_path.c_str(), path.c_str(), missing);
}

void StreamMatch::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED && !_quiet && !weir::host::run_failed())
        click_chatter("%s: %s %s of the patterns in %s", name().c_str(),
                      std::to_string(_counters.matches).c_str(),
                      _counters.matches == 1 ? "match" : "matches", _path.c_str());
}

void StreamMatch::add_handlers() {
    weir::host::add_counter(*this, "count", _counters.matches);
    weir::host::add_counter(*this, "bytes", _counters.bytes);
    weir::host::add_counter(*this, "evictions", _counters.evictions);
    weir::host::add_counter(*this, "limited", _counters.limited);
}

std::unique_ptr<weir::Subscriber> StreamMatch::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::StreamMatcher>(_patterns, options.flows.capacity, _memory,
                                                 _counters);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StreamMatch)
