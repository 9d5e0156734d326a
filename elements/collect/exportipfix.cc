#include <click/config.h>
#include "exportipfix.hh"
CLICK_DECLS

namespace ipfix = weir::output::ipfix;

int ExportIPFIX::configure(Vector<String> &conf, ErrorHandler *errh) {
    constexpr uint16_t ipfix_port = 4739;
    String collector;
    Args args(conf, this, errh);
    if (read_log(args)
            .read("COLLECTOR", WordArg(), collector)
            .read("ACTIVE_TIMEOUT", weir::host::SpanArg(), _timeouts.active)
            .read("IDLE_TIMEOUT", weir::host::SpanArg(), _timeouts.idle)
            .read("DOMAIN", _domain)
            .complete() < 0)
        return -1;
    if (collector.empty())
        return 0;
    if (filename() != "-")
        return errh->error("give FILENAME or COLLECTOR; for both, write two ExportIPFIX");
    return weir::host::guarded(
        errh, [&] { _collector.emplace(weir::host::to_std(collector), ipfix_port); });
}

int ExportIPFIX::initialize(ErrorHandler *errh) {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): with a collector, there is no file to open
    if ((_collector ? EventElement::initialize(errh) : LogElement::initialize(errh)) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::end)
        return errh->error("name a dispatcher's 'end' event");
    return 0;
}

void ExportIPFIX::add_handlers() {
    weir::host::add_counter<&ipfix::Counters::records>(*this, "count", _counters);
    weir::host::add_report<&ExportIPFIX::lost>(*this, "lost");
}

std::function<void()> ExportIPFIX::inherit(EventElement &old) {
    const auto exchange = inherit_members(old, &ExportIPFIX::_counters);
    if (!exchange)
        return {};
    return [this, &old, exchange] {
        exchange();
        take_logs(static_cast<LogElement &>(old));
    };
}

std::string ExportIPFIX::lost() const {
    return std::to_string(_counters.total<&ipfix::Counters::lost>() + output().lost());
}

std::unique_ptr<weir::Subscriber> ExportIPFIX::make_subscriber(const weir::Options &options) {
    const uint32_t domain = _domain + options.thread;
    ipfix::Counters &counters = _counters.add();
    return std::make_unique<ipfix::Meter>(_collector
                                              ? ipfix::Stream(*_collector, domain, counters)
                                              : ipfix::Stream(log(options), domain, counters),
                                          _timeouts, options.flows);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ExportIPFIX)
