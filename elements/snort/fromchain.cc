#include <click/config.h>
#include "fromchain.hh"
#include <fmt/format.h>
#include "../base/hotswap.hh"
#include "../base/packetlist.hh"
#include "../base/support.hh"
#include "../base/topology.hh"
#include "../flow/flowclassifier.hh"
#include "engine/core/summary.hh"
CLICK_DECLS

using weir::io::snort::ChainReader;
namespace anno = weir::anno;
namespace flag = weir::io::snort::flag;

int FromChain::configure(Vector<String> &conf, ErrorHandler *errh) {
    String socket = weir::io::snort::default_socket;
    bool active = true;
    Args args(conf, this, errh);
    args.read_p("SOCKET", FilenameArg(), socket).read("STOP", _stop).read("ACTIVE", active);
    if (complete(args, errh) < 0)
        return -1;
    if (lanes() != 1)
        return errh->error(
            "it takes one thread; share the load among processes, by ToSnort's SNORTS");
    _socket = weir::host::to_std(socket);
    start_active(active);
    return 0;
}

int FromChain::initialize(ErrorHandler *errh) {
    static weir::host::HotswapRegistry<ChainReader> readers;
    initialize_tasks(is_active(), errh);
    _timer.initialize(this);
    _flags_offset = anno::flags_offset(*this);
    for (Element *element : weir::host::downstream_of(*this))
        if (void *chain = element->cast("FlowClassifier"))
            _chains.push_back(static_cast<FlowClassifier *>(chain));
    return weir::host::guarded(errh, [&] {
        weir::io::snort::Settings settings;
        settings.set("socket", _socket.c_str());
        settings.once = _stop;
        _reader = readers.get(fmt::format("{} {} {}", name().c_str(), _stop, _socket),
                              [&] { return ChainReader(settings); });
    });
}

void FromChain::cleanup(CleanupStage) {
    stop_waiting();
    if (_has_started && !quiet() && !weir::host::is_swapping(*this))
        click_chatter("%s: read %s", name().c_str(), weir::counted(_count, "packet").c_str());
    _reader.reset();
}

bool FromChain::run_task(Task *) {
    stop_waiting();
    if (!is_active() || _is_finished)
        return false;
    _has_started = true;
    try {
        _has_more = push_some();
        if (_has_more)
            task(0).fast_reschedule();
        else
            wait();
    } catch (const std::exception &error) {
        _is_finished = true;
        weir::host::fail_run(*this, error.what());
    }
    return _has_more;
}

/// Pushes one batch, and returns whether anything came.
bool FromChain::push_some() {
    weir::host::PacketList batch;
    _labels.clear();
    const Delivery *delivery = nullptr;
    while (_labels.size() < burst() && (delivery = _reader->next()) && !delivery->is_note())
        if (Packet *packet = make_packet(*delivery))
            batch.append(packet);
    _count += _labels.size();
    send(batch);
    if (delivery && delivery->is_note())
        end_flow(*delivery);
    return delivery || !_labels.empty();
}

Packet *FromChain::make_packet(const Delivery &delivery) {
    const weir::io::snort::Descriptor &descriptor = delivery.descriptor;
    const weir::io::snort::Label &label = _reader->label();
    Packet *packet = Packet::make(delivery.bytes, descriptor.length);
    if (!packet)
        return nullptr;
    describe(*packet,
             {{packet->data(), descriptor.length}, descriptor.time, descriptor.wire_length});
    packet->set_anno_u8(_flags_offset, (descriptor.flow != 0) * anno::in_flow |
                                           delivery.has(flag::from_server) * anno::from_server |
                                           delivery.has(flag::new_flow) * anno::first |
                                           delivery.has(flag::closes) * anno::last |
                                           delivery.has(flag::checked) * anno::checked);
    anno::set_flow(*packet, weir::FlowId{label.flow}, 0);
    anno::set_position(*packet, _labels.size());
    SET_PAINT_ANNO(packet, label.paint);
    SET_AGGREGATE_ANNO(packet, descriptor.flow);
    _labels.push_back(label);
    return packet;
}

weir::Classification FromChain::classification_of(const Packet &packet) const {
    const uint32_t position = anno::position(packet);
    if (position >= _labels.size())
        return {};
    const weir::io::snort::Label &label = _labels[position];
    const bool is_from_server = (packet.anno_u8(_flags_offset) & anno::from_server) != 0;
    return {weir::FlowId{label.flow}, label.flow_id, label.app_proto(),
            is_from_server ? weir::to_client : weir::to_server, label.former_app_proto()};
}

void FromChain::end_flow(const Delivery &note) {
    const weir::io::snort::Label &label = _reader->label();
    const weir::Ending ending{weir::FlowId{label.flow}, note.descriptor.time, note.end_reason()};
    for (FlowClassifier *chain : _chains)
        chain->end_classified(ending, label.app_proto(), label.former_app_proto());
}

void FromChain::wait() {
    switch (_reader->wait(0)) {
    case ChainReader::Status::graph_gone:
        for (FlowClassifier *chain : _chains)
            chain->end_all_classified();
        [[fallthrough]];
    case ChainReader::Status::ready:
        return task(0).fast_reschedule();
    case ChainReader::Status::finished:
        _is_finished = true;
        return router()->please_stop_driver();
    case ChainReader::Status::timeout:
        if (_awaited = _reader->descriptor(); _awaited >= 0)
            watch(0, _awaited);
        else
            _timer.schedule_after_msec(20);
    }
}

void FromChain::stop_waiting() {
    if (_awaited >= 0)
        unwatch(0, std::exchange(_awaited, -1));
}

void FromChain::selected(int, int) {
    stop_waiting();
    task(0).reschedule();
}

void FromChain::run_timer(Timer *) {
    task(0).reschedule();
}

void FromChain::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
    add_read_handler("missed", [](Element *element, void *) {
        return weir::host::to_click(
            std::to_string(static_cast<FromChain *>(element)->_reader->missed()));
    });
    add_pause_handlers("active");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromChain)
