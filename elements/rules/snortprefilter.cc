#include <click/config.h>
#include "snortprefilter.hh"
#include "output/sink/standard_streams.hh"
#include "base/process/files.hh"
#include <sstream>
CLICK_DECLS

using weir::detect::prefilter::Policy;
using weir::host::to_std;

int SnortPrefilter::configure(Vector<String> &conf, ErrorHandler *errh) {
    _cache = weir::host::to_click(weir::detect::rules::usual_cache_folder());
    Args args(conf, this, errh);
    if (read_event(args)
            .read_mp("RULES", FilenameArg(), _path)
            .read("BUFFER", weir::host::SizeArg(), _limits.buffer)
            .read("MEMORY", weir::host::SizeArg(), _memory)
            .read("CACHE", StringArg(), _cache)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (_limits.buffer > weir::detect::prefilter::Limits::largest_buffer)
        return errh->error("BUFFER is at most 1MB");
    return weir::host::guarded(errh, [&] { _policy = compile(to_std(_path)); });
}

std::shared_ptr<const Policy> SnortPrefilter::compile(const std::string &file) const {
    const weir::detect::rules::RuleSet set =
        weir::detect::rules::read_rules(file, {weir::Dialect::snort2});
    if (!_policy)
        weir::output::check_standard_error(
            [&](const std::string &other) { return set.came_from(other); });
    // Snort applies the rules that are refused here, so only an empty set is a mistake.
    if (set.empty())
        set.require_rules(file);
    for (const weir::detect::rules::Warning &warning : set.warnings)
        click_chatter("%s", warning.text().c_str());
    return std::make_shared<const Policy>(set, to_std(_cache));
}

int SnortPrefilter::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || !root_events().meets({weir::EventKind::packet, weir::Hook::sender}))
        return errh->error("name a dispatcher's 'packet' event, on the sender's hook");
    std::istringstream lines(_quiet ? "" : ports());
    for (std::string line; std::getline(lines, line);)
        click_chatter("%s: %s", name().c_str(), line.c_str());
    return 0;
}

std::unique_ptr<weir::Subscriber> SnortPrefilter::make_subscriber(const weir::Options &options) {
    weir::detect::prefilter::Limits share = _limits;
    share.memory = options.memory_limit(_memory, 25);
    auto engine = std::make_unique<weir::detect::prefilter::Prefilter>(_policy, options, share,
                                                                       _counters.add());
    _engines.push_back(engine.get());
    return engine;
}

std::function<void()> SnortPrefilter::reload() {
    return weir::is_stream(to_std(_path)) ? nullptr : load(_path);
}

std::function<void()> SnortPrefilter::load(const String &path) {
    return [this, file = to_std(path), adopt = prepare(compile(to_std(path)))] {
        adopt();
        _path = file.c_str();
        click_chatter("%s: reloaded %s", name().c_str(), _path.c_str());
    };
}

/// Returns a function that brings the policy into force.
std::function<void()> SnortPrefilter::prepare(const std::shared_ptr<const Policy> &policy) {
    std::vector<weir::detect::rules::Scanner> scanners;
    while (scanners.size() < _engines.size())
        scanners.emplace_back(policy->index());
    // The closure holds the old policy, so that it is freed only after the engines run again.
    return [this, policy, scanners, old = _policy] {
        for (size_t at = 0; at < _engines.size(); ++at)
            _engines[at]->adopt(policy, scanners[at]);
        _policy = policy;
    };
}

std::function<void()> SnortPrefilter::inherit(EventElement &old) {
    auto &other = static_cast<SnortPrefilter &>(old);
    if (_limits.buffer != other._limits.buffer || _memory != other._memory)
        return {};
    return [this, &other, adopt = prepare(_policy)] {
        std::swap(_engines, other._engines);
        std::swap(_counters, other._counters);
        adopt();
    };
}

bool SnortPrefilter::reads(const String &path) const {
    return _policy && _policy->index().set().came_from(to_std(path));
}

void SnortPrefilter::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED && !_quiet && !has_heir() && !weir::host::run_failed())
        click_chatter("%s: packets sent: %s, skipped: %s", name().c_str(),
                      std::to_string(_counters.total<&Counters::inspected>()).c_str(),
                      std::to_string(_counters.total<&Counters::skipped>()).c_str());
}

void SnortPrefilter::add_handlers() {
    add_file_handler("rules");
    weir::host::add_counter<&Counters::inspected>(*this, "inspected", _counters);
    weir::host::add_counter<&Counters::skipped>(*this, "skipped", _counters);
    weir::host::add_report<&SnortPrefilter::ports>(*this, "ports");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SnortPrefilter)
