#pragma once
#include <click/packet.hh>
#include <click/packet_anno.hh>

#define MAX_BATCH_SIZE 8192

/// A list of packets, never empty, linked through `next`. It has no storage of its own: it is its
/// first packet, whose `prev` is the tail and whose annotations hold the count.
class PacketBatch {
  public:
    PacketBatch() = delete;

    static PacketBatch *make_from_simple_list(Packet *head, Packet *tail, unsigned count) {
        assert(count > 0 && count <= UINT16_MAX);
        SET_BATCH_COUNT_ANNO(head, count);
        head->set_prev(tail);
        tail->set_next(nullptr);
        return reinterpret_cast<PacketBatch *>(head);
    }
    static PacketBatch *make_from_packet(Packet *packet) {
        return packet ? make_from_simple_list(packet, packet, 1) : nullptr;
    }

    Packet *first() { return reinterpret_cast<Packet *>(this); }
    Packet *tail() { return first()->prev(); }
    unsigned count() { return BATCH_COUNT_ANNO(first()); }

    /// Leaves the packet's `next` as it is: the caller ends the list.
    void append_packet(Packet *packet) {
        tail()->set_next(packet);
        first()->set_prev(packet);
        SET_BATCH_COUNT_ANNO(first(), count() + 1);
    }

    void kill() {
        for (Packet *packet = first(), *next = nullptr; packet; packet = next) {
            next = packet->next();
            packet->kill();
        }
    }
    void fast_kill() { kill(); }
};
