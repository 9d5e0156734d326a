#include <click/config.h>
#include "tointerface.hh"
#include <cstring>
#include "../base/perengine.hh"
#include "base/network_interface.hh"
#include "engine/core/summary.hh"
CLICK_DECLS

using weir::io::live::Sender;

void *ToInterface::cast(const char *name) {
    return _is_used && std::strcmp(name, "InterfaceSender") == 0 ? this : BatchElement::cast(name);
}

int ToInterface::configure(Vector<String> &conf, ErrorHandler *errh) {
    std::optional<unsigned> side;
    if (Args(conf, this, errh)
            .read_mp("DEVNAME", _device)
            .read("SIDE", weir::host::ChoiceArg{{"0", "1"}}, side)
            .complete() < 0)
        return -1;
    if (side) {
        const auto pair = weir::interface_pair(weir::host::to_std(_device));
        _is_used = pair.has_value();
        _device = pair ? (*pair)[*side].c_str() : "";
    }
    return 0;
}

int ToInterface::initialize(ErrorHandler *errh) {
    if (!_is_used)
        return 0;
    return weir::host::guarded(errh, [&] {
        for (const int thread : weir::host::threads_of(*this))
            _senders.add(thread, std::make_unique<Sender>(weir::host::to_std(_device),
                                                          [this](int error) { report(error); }));
    });
}

void ToInterface::cleanup(CleanupStage) {
    if (const uint64_t drops = _senders.total(&Sender::drops))
        click_chatter("%s: %s: could not send %s", name().c_str(), _device.c_str(),
                      weir::counted(drops, "packet").c_str());
}

void ToInterface::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void ToInterface::push_batch(int, PacketBatch *batch) {
    if (!_is_used)
        return batch->kill();
    const weir::io::Gate::Turn turn = weir::host::take_turn();
    Sender &sender = _senders.own();
    for (const Packet *packet = batch->first(); packet; packet = packet->next())
        sender.add({packet->data(), packet->length()});
    sender.flush();
    batch->kill();
}

void ToInterface::report(int error) {
    std::atomic<bool> &reported = _reported[error % _reported.size()];
    if (!reported && !reported.exchange(true))
        click_chatter("%s: %s: dropping packets: %s", name().c_str(), _device.c_str(),
                      strerror(error));
}

void ToInterface::add_handlers() {
    add_read_handler("device", [](Element *element, void *) {
        return static_cast<ToInterface *>(element)->_device;
    });
    weir::host::add_report<&ToInterface::total<&Sender::sent>>(*this, "count");
    weir::host::add_report<&ToInterface::total<&Sender::drops>>(*this, "drops");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToInterface)
ELEMENT_MT_SAFE(ToInterface)
