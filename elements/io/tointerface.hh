#ifndef WEIR_TOINTERFACE_HH
#define WEIR_TOINTERFACE_HH
#include <click/batchelement.hh>
#include <atomic>
#include "../base/perthread.hh"
#include "io/live/sender.hh"
CLICK_DECLS

/*
=c

ToInterface(DEVNAME [, SIDE])

=s netdevices

sends packets to a network interface, without a Queue

=d

Sends each packet, which must start with its link header, out of the Linux interface DEVNAME, a
batch in one system call. Unlike ToDevice it has a push input. Each thread has a socket of its own.
It needs root or CAP_NET_RAW.

A packet that the kernel does not take is dropped and counted, and each reason is printed once, and
the total at the end of the run. Sending resumes when an interface that was down or removed is back.
A frame above the MTU is dropped: FromInterface cuts merged segments up, but with FromDevice turn
off GRO and LRO.

Keyword arguments are:

=over 8

=item SIDE

0 or 1. DEVNAME may then be a pair such as C<eth1:eth2>, and it sends out of that side. If DEVNAME is
anything else, it frees the packets. See FromCapture's SIDE.

=back

=h device read-only

The interface, or nothing if it has none.

=h count read-only

The number of packets sent.

=h drops read-only

The number of packets that could not be sent.

=e

  FromInterface(eth0) -> ToInterface(eth1);

=a

FromInterface, ToDevice, FromSnort
*/
class ToInterface : public BatchElement {
  public:
    const char *class_name() const override { return "ToInterface"; }
    const char *port_count() const override { return PORTS_1_0; }
    const char *processing() const override { return PUSH; }
    /// It is an "InterfaceSender" if it has an interface.
    void *cast(const char *name) override;
    /// Before the sources, whose defaults depend on whether the graph sends.
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED - 1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    const String &device() const { return _device; }

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  private:
    void report(int error);
    template <auto Count>
    std::string total() const {
        return std::to_string(_senders.total(Count));
    }

    String _device;
    bool _is_used = true;
    weir::host::PerThread<weir::io::live::Sender> _senders;
    std::array<std::atomic<bool>, 256> _reported{}; ///< by `errno`
};

CLICK_ENDDECLS
#endif
