// Answers the sender of a packet that will not be forwarded.
#pragma once

#include "apps/middlebox/wire.hh"
#include "weir/control.hh"
#include "weir/flow.hh"

namespace weir::apps::middlebox {

/// The frame with which `source` tells a packet's sender the MTU that the packet exceeds. It is
/// empty if the packet must not be answered. Such errors need no limit on their rate, since each is
/// smaller than its cause, and a connection stalls if one is left out.
Buffer too_big_error(const Packet &packet, size_t mtu, Bytes source);

/// Sends the frame, unless it is empty.
void send_answer(const Buffer &frame, const Packet &cause, Control &control);

/// Never answers an error, a RST or anything but unicast on Ethernet, and keeps to a rate, so that
/// it cannot be made to flood someone whose address was forged.
class Responder {
  public:
    static constexpr uint32_t per_second = 1000;

    /// A RST for TCP, "port unreachable" for UDP and "prohibited" for the rest, as from the
    /// packet's destination.
    void refuse(const Packet &packet, Control &control);
    /// An ICMP error from `source` that quotes the packet.
    void send_icmp_error(const Packet &packet, IcmpMessage message, Bytes source, Control &control);

  private:
    bool is_within_rate(Time now);

    Time _second = 0; ///< the one in which `_sent` counts
    uint32_t _sent = 0;
};

} // namespace weir::apps::middlebox
