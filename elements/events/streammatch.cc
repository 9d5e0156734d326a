#include <click/config.h>
#include "streammatch.hh"
#include "../base/support.hh"
#include "../base/eventdispatcher.hh"
#include "engine/event/stream_adapter.hh"
#include "output/sink/standard_streams.hh"
#include "base/process/files.hh"
#include "base/text_file.hh"
CLICK_DECLS

using weir::detect::MatchCounters;

int StreamMatch::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_inspector(args, "PATTERNS")
            .read("MEMORY", weir::host::SizeArg(), _memory)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (!is_enabled())
        return 0;
    return weir::host::guarded(errh, [&] {
        const std::string name = weir::host::to_std(path());
        // Check now that standard error is not the pattern file, since FastClick prints before it
        // initialises elements.
        weir::output::check_standard_error(
            [&](const std::string &file) { return reads(file.c_str()); });
        _first_patterns = weir::detect::read_patterns(name);
        _patterns = std::make_shared<const weir::detect::PatternSet>(_first_patterns, name);
    });
}

weir::EventSet StreamMatch::also_needs() const {
    using weir::detect::StreamMatcher;
    if (parent())
        return names_nested_stream() ? weir::EventSet() : weir::EventKind::close;
    const bool is_inline = dispatcher() && dispatcher()->chain_options().flows.forwarding;
    return is_inline ? StreamMatcher::also_needs | StreamMatcher::inline_needs
                     : StreamMatcher::also_needs;
}

bool StreamMatch::reads(const String &file) const {
    return weir::is_same_file(path().c_str(), file.c_str());
}

void StreamMatch::cleanup(CleanupStage stage) {
    const uint64_t matches = _counters.total<&MatchCounters::matches>();
    if (stage == CLEANUP_ROUTER_INITIALIZED && is_enabled() && !_quiet && !has_heir() &&
        !weir::host::run_failed())
        click_chatter("%s: %s %s of the patterns in %s", name().c_str(),
                      std::to_string(matches).c_str(), matches == 1 ? "match" : "matches",
                      path().c_str());
}

void StreamMatch::add_handlers() {
    add_path_handler("patterns");
    weir::host::add_counter<&MatchCounters::matches>(*this, "count", _counters);
    weir::host::add_counter<&MatchCounters::bytes>(*this, "bytes", _counters);
    weir::host::add_counter<&MatchCounters::evictions>(*this, "evictions", _counters);
    weir::host::add_counter<&MatchCounters::limited>(*this, "limited", _counters);
}

std::unique_ptr<weir::Subscriber> StreamMatch::make_subscriber(const weir::Options &chain_options) {
    const auto make_matcher = [this](const weir::Options &options) {
        const uint64_t memory =
            options.memory_limit(_memory, weir::detect::StreamMatcher::memory_percent);
        auto matcher = std::make_unique<weir::detect::StreamMatcher>(_patterns, options, memory,
                                                                     _counters.add());
        _matchers.push_back(matcher.get());
        return matcher;
    };
    if (parent())
        return std::make_unique<weir::StreamAdapter>(chain_options, make_matcher);
    return make_matcher(chain_options);
}

std::function<void()> StreamMatch::reload() {
    return !is_enabled() || weir::is_stream(path().c_str()) ? nullptr : load(path());
}

std::function<void()> StreamMatch::load(const String &path) {
    const std::string file = path.c_str();
    std::vector<weir::detect::Pattern> patterns = weir::detect::read_patterns(file);
    auto mapping = std::make_shared<const weir::detect::PatternMapping>(*_patterns, patterns);
    if (mapping->changes_nothing())
        return [this, file] { set_path(file); };
    auto compiled = std::make_shared<const weir::detect::PatternSet>(patterns, file);
    return [this, compiled, mapping, file] {
        set_path(file);
        replace(compiled, *mapping);
        click_chatter("%s: reloaded %s: %d added, %d removed", name().c_str(), file.c_str(),
                      static_cast<int>(mapping->added), static_cast<int>(mapping->dropped));
    };
}

void StreamMatch::replace(const std::shared_ptr<const weir::detect::PatternSet> &patterns,
                          const weir::detect::PatternMapping &mapping) {
    for (weir::detect::StreamMatcher *matcher : _matchers)
        matcher->replace(patterns, mapping);
    _patterns = patterns;
}

std::function<void()> StreamMatch::inherit(EventElement &old) {
    auto &other = static_cast<StreamMatch &>(old);
    return [this, &other] {
        std::swap(_matchers, other._matchers);
        std::swap(_counters, other._counters);
        const auto own = std::exchange(_patterns, other._patterns);
        if (const weir::detect::PatternMapping mapping(*_patterns, _first_patterns);
            !mapping.changes_nothing())
            replace(own, mapping);
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StreamMatch)
