#include <click/config.h>
#include "netstat.hh"
#include <click/handlercall.hh>
#include "apps/netstat/screen.hh"
CLICK_DECLS

int NetStat::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_event(args)
            .read("INTERVAL", weir::host::SpanArg(), _interval)
            .read("ROWS", BoundedIntArg(0U, 1'000'000U), _rows)
            .complete() < 0)
        return -1;
    if (_interval != 0 && _interval < 10 * weir::millisecond)
        return errh->error("INTERVAL must be 0, or at least 10ms");
    return 0;
}

int NetStat::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::packet)
        return errh->error("name a dispatcher's 'packet' event, not '%s'", event_name().c_str());
    if (_interval == 0)
        return 0;
    _timer.initialize(this);
    _timer.schedule_after(Timestamp::make_nsec(_interval));
    return weir::host::guarded(errh, [&] { _output.open("-", weir::output::log_kind, true); });
}

void NetStat::add_handlers() {
    weir::host::add_report<&NetStat::table>(*this, "table");
}

// The table is read through its handler, since only a handler may read what other threads write.
void NetStat::run_timer(Timer *) {
    const String text = HandlerCall::call_read(this, "table");
    _output.log().add({"screen", 0, weir::apps::redrawn(STDOUT_FILENO, weir::host::to_std(text))});
    _output.log().flush();
    _timer.schedule_after(Timestamp::make_nsec(_interval));
}

std::string NetStat::table() const {
    std::vector<const weir::apps::FlowList *> lists;
    _lists.for_each([&](const weir::apps::FlowList &list) { lists.push_back(&list); });
    return weir::apps::flow_table(lists, _rows);
}

std::unique_ptr<weir::Subscriber> NetStat::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::apps::FlowLister>(options, _lists.add());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(NetStat)
