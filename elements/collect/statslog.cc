#include <click/config.h>
#include "statslog.hh"
#include "missedpackets.hh"
CLICK_DECLS

int StatsLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_log(args).read("INTERVAL", weir::host::SpanArg(), _interval).complete() < 0)
        return -1;
    if (_interval != 0 && _interval < weir::second)
        return errh->error("INTERVAL must be at least 1s, or 0 for the final record only");
    return 0;
}

int StatsLog::initialize(ErrorHandler *errh) {
    if (LogElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::end)
        return errh->error("name a dispatcher's 'end' event");
    _is_live = weir::host::is_live(*this);
    if (_is_live) {
        _collector->set_kernel_drops(0);
        _timer.initialize(this);
        _timer.schedule_after_msec(1000);
    }
    return 0;
}

// A packet thread cannot ask the sources itself, since their handlers pause the engines.
void StatsLog::read_drops() {
    weir::output::Metrics::ByLabel missed = weir::host::missed_packets(*this);
    _collector->set_kernel_drops(missed["kernel"] + missed["nic"]);
}

void StatsLog::run_timer(Timer *) {
    read_drops();
    _timer.schedule_after_msec(1000);
}

// The classifier has been cleaned up before, so every engine has given its last part.
void StatsLog::cleanup(CleanupStage stage) {
    if (stage == CLEANUP_ROUTER_INITIALIZED && !has_heir() && weir::host::has_run(*this)) {
        if (_is_live)
            read_drops();
        if (const std::optional<weir::output::Stats> stats = _collector->last()) {
            weir::output::EveStatsRecord record(own_log());
            record.write(*stats);
            record.flush();
        }
    }
    LogElement::cleanup(stage);
}

std::unique_ptr<weir::Subscriber> StatsLog::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::output::EveStatsWriter>(log(options), _collector, _interval,
                                                          options);
}

std::function<void()> StatsLog::inherit(EventElement &old) {
    auto &other = static_cast<StatsLog &>(old);
    if (_interval != other._interval)
        return {};
    return [this, &other] {
        std::swap(_collector, other._collector);
        take_logs(other);
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StatsLog)
