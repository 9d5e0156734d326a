// Answers the sender of a packet that will not be forwarded.
#pragma once

#include "middlebox/wire.hh"
#include "weir/control.hh"
#include "weir/flow.hh"

namespace weir::middlebox {

/// Never answers an error, a RST or anything but unicast on Ethernet, and keeps to a rate, so that
/// it cannot be made to flood someone whose address was forged.
class Responder {
  public:
    static constexpr uint32_t per_second = 1000;

    /// A RST for TCP, "port unreachable" for UDP and "prohibited" for the rest, as from the
    /// packet's destination.
    void refuse(const Packet &packet, Control &control);
    /// An ICMP error from `source` that quotes the packet.
    void complain(const Packet &packet, IcmpMessage message, Bytes source, Control &control);

  private:
    bool may_answer(const Packet &packet);
    void reset(const Packet &packet, Control &control);
    void send(const Packet &cause, Bytes source, uint8_t protocol, Control &control);

    Time _second = 0; ///< the one in which `_sent` counts
    uint32_t _sent = 0;
    Buffer _message; ///< from the transport header on
    Buffer _frame;
};

} // namespace weir::middlebox
