#ifndef WEIR_PACKETLIST_HH
#define WEIR_PACKETLIST_HH
#include <click/batchelement.hh>
CLICK_DECLS

namespace weir::host {

/// Collects packets into a batch.
class PacketList {
  public:
    void append(::Packet *packet) {
        if (_count++ == 0)
            _head = packet;
        else
            _tail->set_next(packet);
        _tail = packet;
    }

    /// Pushes the packets, if there are any, and leaves the list empty. A missing output frees them.
    void send(BatchElement &element, int port) {
        if (_count == 0)
            return;
        PacketBatch *batch = PacketBatch::make_from_simple_list(_head, _tail, _count);
        _count = 0;
        element.checked_output_push_batch(port, batch);
    }

    /// The same, with a batch for each packet if they must go `singly`.
    void send(BatchElement &element, int port, bool singly) {
        if (!singly)
            return send(element, port);
        for (; _count > 0; --_count) {
            ::Packet *packet = _head;
            _head = packet->next();
            element.checked_output_push_batch(port, PacketBatch::make_from_packet(packet));
        }
    }

  private:
    ::Packet *_head = nullptr;
    ::Packet *_tail = nullptr;
    unsigned _count = 0;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
