#include <click/config.h>
#include "frominterface.hh"
#include <algorithm>
#include "../base/perengine.hh"
#include "../output/graphfiles.hh"
#include "base/network_interface.hh"
#include "tointerface.hh"
CLICK_DECLS

using weir::host::add_report;
using weir::host::LiveFeed;

namespace {

/// Compares indexes, since an interface can have several names.
bool is_same_interface(const String &name, const String &other_name) {
    const auto one = weir::NetworkInterface::find(weir::host::to_std(name));
    const auto other = weir::NetworkInterface::find(weir::host::to_std(other_name));
    return one && other && one->index == other->index;
}

template <typename User>
bool is_used_twice(const FromInterface &source, const char *class_name) {
    const auto users = weir::host::elements_of<User>(source, class_name);
    return std::count_if(users.begin(), users.end(), [&](const User *user) {
               return is_same_interface(user->device(), source.device());
           }) > 1;
}

} // namespace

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
    // Only an interface that is both read twice and written twice is refused. A one-armed graph
    // reads its interface once, and a second reader that only listens is harmless.
    if (is_used_twice<FromInterface>(*this, "FromInterface") &&
        is_used_twice<ToInterface>(*this, "ToInterface"))
        return errh->error("%s is on both sides of the graph; name two different interfaces",
                           _device.c_str());
    initialize_tasks(false, errh);
    return weir::host::guarded(errh, [&] {
        weir::host::check_standard_streams(*this);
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
