#include <click/config.h>
#include "relayelement.hh"
#include "../base/support.hh"
CLICK_DECLS

void RelayElement::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void RelayElement::push_batch(int port, PacketBatch *batch) {
    Outputs outputs;
    for (Packet *packet = batch->first(); packet;) {
        Packet *next = packet->next();
        relay(port, packet, outputs);
        packet = next;
    }
    send(outputs);
}

void RelayElement::send(Outputs &outputs) {
    for (size_t port = 0; port < outputs.size(); ++port)
        outputs[port].send(*this, static_cast<int>(port));
}

void RelayElement::add_counter(const char *name, const Tally &tally) {
    const ReadHandlerCallback read = [](Element *, void *counter) {
        return weir::host::to_click(std::to_string(*static_cast<const Tally *>(counter)));
    };
    add_read_handler(name, read, &tally);
}

Packet *RelayElement::make_packet(weir::Bytes frame, const Packet *model) {
    Packet *packet = Packet::make(frame.data, frame.size);
    if (!packet)
        return nullptr;
    packet->set_mac_header(packet->data());
    packet->set_timestamp_anno(model ? model->timestamp_anno() : Timestamp::now());
    for (int at = 0; model && at < Packet::anno_size; at += sizeof(uint64_t))
        packet->set_anno_u64(at, model->anno_u64(at));
    return packet;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirRelayElement)
