#include <click/config.h>
#include "streammatch.hh"
#include "../base/support.hh"
#include "process/files.hh"
#include "text_file.hh"
CLICK_DECLS

using weir::MatchCounters;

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
    return EventElement::initialize(errh) < 0 ? -1 : require_stream(errh);
}

bool StreamMatch::reads(const String &path) const {
    return weir::is_same_file(_path.c_str(), path.c_str());
}

void StreamMatch::cleanup(CleanupStage stage) {
    const uint64_t matches = _counters.total<&MatchCounters::matches>();
    if (stage == CLEANUP_ROUTER_INITIALIZED && !_quiet && !weir::host::run_failed())
        click_chatter("%s: %s %s of the patterns in %s", name().c_str(),
                      std::to_string(matches).c_str(), matches == 1 ? "match" : "matches",
                      _path.c_str());
}

void StreamMatch::add_handlers() {
    weir::host::add_counter<&MatchCounters::matches>(*this, "count", _counters);
    weir::host::add_counter<&MatchCounters::bytes>(*this, "bytes", _counters);
    weir::host::add_counter<&MatchCounters::evictions>(*this, "evictions", _counters);
    weir::host::add_counter<&MatchCounters::limited>(*this, "limited", _counters);
}

std::unique_ptr<weir::Subscriber> StreamMatch::make_subscriber(const weir::Options &options) {
    auto matcher = std::make_unique<weir::StreamMatcher>(
        _patterns, options.flows.capacity, _memory / options.threads, _counters.add());
    _matchers.push_back(matcher.get());
    return matcher;
}

std::function<void()> StreamMatch::reload() {
    const std::string path = _path.c_str();
    if (weir::is_stream(path))
        return {};
    const std::vector<weir::Pattern> patterns = weir::read_patterns(path);
    auto succession = std::make_shared<const weir::Succession>(*_patterns, patterns);
    if (succession->changes_nothing())
        return {};
    auto compiled = std::make_shared<const weir::PatternSet>(patterns, path);
    return [this, compiled, succession] {
        for (weir::StreamMatcher *matcher : _matchers)
            matcher->replace(compiled, succession);
        _patterns = compiled;
        click_chatter("%s: reloaded %s: %d added, %d removed", name().c_str(), _path.c_str(),
                      static_cast<int>(succession->added), static_cast<int>(succession->dropped));
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StreamMatch)
