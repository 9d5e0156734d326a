#include <click/config.h>
#include "snortprefilter.hh"
#include <sstream>
CLICK_DECLS

using weir::host::to_std;

int SnortPrefilter::configure(Vector<String> &conf, ErrorHandler *errh) {
    String path;
    String cache = weir::host::to_click(weir::rules::usual_cache_folder());
    Args args(conf, this, errh);
    if (read_event(args)
            .read_mp("RULES", FilenameArg(), path)
            .read("BUFFER", weir::host::SizeArg(), _limits.buffer)
            .read("MEMORY", weir::host::SizeArg(), _limits.memory)
            .read("CACHE", StringArg(), cache)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (_limits.buffer > weir::prefilter::Limits::largest_buffer)
        return errh->error("BUFFER is at most 1MB");
    return weir::host::guarded(errh, [&] {
        _set = weir::rules::read_rules(to_std(path));
        _policy = std::make_shared<const weir::prefilter::Policy>(_set, to_std(cache));
    });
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
    weir::prefilter::Limits share = _limits;
    share.memory /= options.threads;
    return std::make_unique<weir::prefilter::Prefilter>(_policy, options, share, _counters.add());
}

bool SnortPrefilter::reads(const String &path) const {
    return _set.came_from(to_std(path));
}

void SnortPrefilter::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED && !_quiet && !weir::host::run_failed())
        click_chatter("%s: packets sent: %s, skipped: %s", name().c_str(),
                      std::to_string(_counters.total<&Counters::inspected>()).c_str(),
                      std::to_string(_counters.total<&Counters::skipped>()).c_str());
}

void SnortPrefilter::add_handlers() {
    weir::host::add_counter<&Counters::inspected>(*this, "inspected", _counters);
    weir::host::add_counter<&Counters::skipped>(*this, "skipped", _counters);
    weir::host::add_report<&SnortPrefilter::ports>(*this, "ports");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SnortPrefilter)
