#include <click/config.h>
#include "frominterface.hh"
#include "../base/perengine.hh"
CLICK_DECLS

using weir::host::add_report;
using weir::host::LiveFeed;

int FromInterface::configure(Vector<String> &conf, ErrorHandler *errh) {
    _options = LiveFeed::defaults_for(*this);
    Args args(conf, this, errh);
    args.read_mp("DEVNAME", _device)
        .read("STEER", weir::host::ChoiceArg{{"pair", "source", "destination"}}, _options.steer)
        .read("PROMISC", _options.promiscuous)
        .read("OUTBOUND", _options.outbound)
        .read("SPLIT", _options.split_tcp)
        .read("LOW_LATENCY", _options.low_latency)
        .read("BUFFER", weir::host::SizeArg(), _options.size);
    if (complete(args, errh) < 0)
        return -1;
    if (_device.empty())
        return errh->error("no interface is named; pass one on the command line, as in IN=eth0");
    if (_options.size < weir::mebibyte || _options.size > 2048 * weir::mebibyte)
        return errh->error("BUFFER must be from 1MB to 2GB");
    return 0;
}

int FromInterface::initialize(ErrorHandler *errh) {
    initialize_tasks(false, errh);
    return weir::host::guarded(errh, [&] {
        _feed = std::make_unique<LiveFeed>(*this, weir::host::to_std(_device), _options);
    });
}

void FromInterface::cleanup(CleanupStage stage) {
    if (_feed)
        _feed->close(stage == CLEANUP_ROUTER_INITIALIZED);
}

void FromInterface::add_handlers() {
    add_report<&FromInterface::total<&LiveFeed::Totals::packets>>(*this, "count");
    add_report<&FromInterface::total<&LiveFeed::Totals::bytes>>(*this, "bytes");
    add_report<&FromInterface::total<&LiveFeed::Totals::drops>>(*this, "drops");
    add_report<&FromInterface::total<&LiveFeed::Totals::undescribed>>(*this, "undescribed");
    add_report<&FromInterface::up>(*this, "up");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromInterface)
ELEMENT_MT_SAFE(FromInterface)
