#include <click/config.h>
#include "relayelement.hh"
#include <cstring>
#include "../base/support.hh"
#include "../base/topology.hh"
#include "../flow/flowclassifier.hh"
CLICK_DECLS

namespace {

std::vector<Element *> senders_of(const Element &element) {
    if (element.ninputs() > 0 && element.input_is_pull(0))
        return {};
    return weir::host::feeders_of(element);
}

/// Only push connections count, since they keep a packet on its thread.
FlowClassifier *nearest_classifier(Element &start, const weir::host::Neighbours &neighbours) {
    for (Element *element : weir::host::reachable_from(start, neighbours))
        if (void *found = element->cast("FlowClassifier"))
            return static_cast<FlowClassifier *>(found);
    return nullptr;
}

} // namespace

void *RelayElement::cast(const char *name) {
    return std::strcmp(name, "RelayElement") == 0 ? this : BatchElement::cast(name);
}

int RelayElement::initialize(ErrorHandler *) {
    _classifier = nearest_classifier(*this, weir::host::pushed_to_by);
    if (!_classifier)
        _classifier = nearest_classifier(*this, senders_of);
    return 0;
}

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

void RelayElement::report(const Packet *packet, weir::Anomaly reason) {
    if (_classifier)
        _classifier->report_dropped(packet, reason);
}

void RelayElement::drop(Packet *packet, weir::Anomaly reason) {
    report(packet, reason);
    if (packet)
        packet->kill();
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

std::function<void(weir::Bytes)> RelayElement::appending_to(weir::host::PacketList &list,
                                                            const Packet *model) {
    return [&list, model](weir::Bytes frame) {
        if (Packet *packet = make_packet(frame, model))
            list.append(packet);
    };
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirRelayElement)
