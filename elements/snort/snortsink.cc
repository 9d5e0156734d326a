#include <click/config.h>
#include "snortsink.hh"
#include <click/packet_anno.hh>
#include "../base/annotations.hh"
CLICK_DECLS

namespace weir::host {
namespace {

enum VerdictPort { passed, blocked, injected };
constexpr unsigned largest_batch = 256;

} // namespace

void SnortSink::finish(void *handle, io::snort::Fate fate) {
    auto *packet = static_cast<::Packet *>(handle);
    if (!_outlet || fate == io::snort::Fate::dropped)
        return packet->kill();
    (fate == io::snort::Fate::blocked ? _blocked : _passed).append(packet);
    if (++_collected == largest_batch)
        flush();
}

void SnortSink::flush() {
    if (std::exchange(_collected, 0) == 0)
        return;
    _passed.send(*_outlet, passed);
    _blocked.send(*_outlet, blocked);
}

void *SnortSink::replace(void *handle, uint32_t offset, Bytes bytes) {
    WritablePacket *packet = static_cast<::Packet *>(handle)->uniqueify();
    if (packet) {
        std::memmove(packet->data() + offset, bytes.data, bytes.size);
        packet->take(packet->length() - offset - bytes.size);
    }
    return packet;
}

void SnortSink::inject(void *handle, Bytes frame, bool reverse) {
    WritablePacket *packet = _outlet ? ::Packet::make(frame.data, frame.size) : nullptr;
    if (!packet)
        return;
    const auto *cause = static_cast<const ::Packet *>(handle);
    for (int offset = 0; offset < ::Packet::anno_size; offset += sizeof(uint64_t))
        packet->set_anno_u64(offset, cause->anno_u64(offset));
    packet->set_timestamp_anno(cause->timestamp_anno());
    packet->set_mac_header(packet->data());
    anno::set_link(*packet, link_type::ethernet);
    SET_EXTRA_LENGTH_ANNO(packet, 0);
    SET_PAINT_ANNO(packet, PAINT_ANNO(cause) ^ reverse);
    const uint8_t flags = cause->anno_u8(anno::flags_offset) & ~(anno::first | anno::last);
    packet->set_anno_u8(anno::flags_offset, flags ^ (reverse ? anno::from_server : 0));

    // An injected packet may replace a blocked one, so push the earlier packets first to keep
    // order.
    flush();
    _outlet->checked_output_push_batch(injected, PacketBatch::make_from_packet(packet));
}

void SnortSink::report(const std::string &message) {
    if (!_quiet)
        click_chatter("%s: %s", _owner.name().c_str(), message.c_str());
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSnortSink)
