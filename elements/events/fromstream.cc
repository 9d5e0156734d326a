#include <click/config.h>
#include "fromstream.hh"
#include <click/bitvector.hh>
#include <click/packet_anno.hh>
#include "../base/annotations.hh"
#include "../base/eventdispatcher.hh"
#include "../base/topology.hh"
#include "packet/decode/ip.hh"
#include "packet/edit/envelope.hh"
CLICK_DECLS

int FromStream::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read("HEADERS", _has_headers).complete();
}

int FromStream::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || read_any_stream(errh) < 0)
        return -1;
    ChainHead *classifier = &dispatcher()->head();
    const std::vector<Element *> later = weir::host::downstream_of(*this);
    if (std::count(later.begin(), later.end(), classifier) != 0)
        return errh->error("its packets lead back to '%s', whose streams they came from",
                           classifier->name().c_str());
    _flags_offset = weir::anno::flags_offset(*this);
    classifier->add_listener(*this);
    return 0;
}

// An element behind this one may ask before this one has resolved its event.
bool FromStream::get_spawning_threads(Bitvector &threads, bool, int) {
    if (std::exchange(_is_finding_threads, true))
        return false;
    if (Element *dispatcher = find_dispatcher())
        for (const int thread : weir::host::threads_of(*dispatcher))
            threads[thread] = true;
    _is_finding_threads = false;
    return false;
}

void FromStream::cleanup(CleanupStage) {
    for (const Outbox &outbox : _outboxes)
        for (Packet *packet : outbox.packets)
            packet->kill();
}

void FromStream::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
}

std::unique_ptr<weir::Subscriber> FromStream::make_subscriber(const weir::Options &options) {
    constexpr uint64_t max_bytes = 256 * weir::mebibyte;
    return weir::subscriber_of([this, engine = options.thread, &outbox = _outboxes.emplace_back(),
                                &count = _count.add()](const weir::Event &event,
                                                       weir::Control &control) {
        for (weir::Chunk rest = event.chunk; !rest.bytes.empty();) {
            const weir::Chunk piece{rest.bytes.first(weir::Envelope::max_payload), rest.offset};
            Packet *packet = outbox.bytes < max_bytes ? make_packet(event, piece, engine) : nullptr;
            if (!packet)
                return control.report(weir::Anomaly::cannot_send);
            outbox.packets.push_back(packet);
            outbox.bytes += packet->length();
            ++count;
            rest = {rest.bytes.after(piece.bytes.size), rest.offset + piece.bytes.size};
        }
    });
}

Packet *FromStream::make_packet(const weir::Event &event, const weir::Chunk &piece,
                                uint32_t engine) {
    const weir::Flow &flow = *event.flow;
    const weir::Direction direction = event.direction;
    const bool is_v4 = flow.key.ip_version == 4;
    weir::Bytes bytes = piece.bytes;
    if (_has_headers) {
        const auto number = [](uint64_t offset) {
            return weir::Seq(static_cast<uint32_t>(offset + 1));
        };
        std::vector<uint8_t> &datagram = _outboxes[engine].datagram;
        datagram.clear();
        append_tcp_datagram(datagram, flow.key, flow.client ^ direction,
                            {number(piece.offset), number(flow.tcp[opposite(direction)].offset),
                             weir::tcp_flag::ack | weir::tcp_flag::psh, piece.bytes},
                            UINT16_MAX);
        bytes = {datagram.data(), datagram.size()};
    }
    Packet *packet = Packet::make(bytes.data, bytes.size);
    if (!packet)
        return nullptr;
    if (_has_headers) {
        weir::anno::set_link(*packet, weir::link_type::raw_ip);
        packet->set_network_header(packet->data(),
                                   is_v4 ? weir::ipv4_header_size : weir::ipv6_header_size);
    }
    if (is_v4)
        packet->set_anno_u32(DST_IP_ANNO_OFFSET,
                             weir::Bytes{flow.destination(direction).data(), 4}.load<uint32_t>(0));
    packet->set_timestamp_anno(Timestamp::make_nsec(event.time));
    packet->set_anno_u8(_flags_offset, weir::anno::in_flow | direction * weir::anno::from_server);
    weir::anno::set_flow(*packet, weir::id_of(flow, event.slot), engine);
    SET_PAINT_ANNO(packet, direction);
    SET_AGGREGATE_ANNO(packet, static_cast<uint32_t>(flow.serial));
    return packet;
}

void FromStream::after_batch(uint32_t engine) {
    Outbox &outbox = _outboxes[engine];
    outbox.bytes = 0;
    for (Packet *packet : std::exchange(outbox.packets, {}))
        output(0).push_batch(PacketBatch::make_from_packet(packet));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromStream)
