#ifndef WEIR_TOINTERFACE_HH
#define WEIR_TOINTERFACE_HH
#include <click/batchelement.hh>
#include <sys/socket.h>
#include <set>
CLICK_DECLS

/*
=c

ToInterface(DEVNAME)

=s netdevices

sends packets to a network interface, without a Queue

=d

Sends each packet, which must start with its link header, out of the Linux interface DEVNAME, a
batch in one system call. Unlike ToDevice it has a push input. It needs root or CAP_NET_RAW.

A packet that the kernel does not take is dropped and counted, and each reason is printed once.
Frames above the interface's MTU are among them, so turn off GRO and LRO on the interfaces that
the packets come from.

=h count read-only

The number of packets sent.

=h drops read-only

The number of packets that could not be sent.

=e

  FromDevice(eth0, PROMISC true) -> ToInterface(eth1);

=a

FromDevice, ToDevice, FromSnort
*/
class ToInterface : public BatchElement {
  public:
    const char *class_name() const override { return "ToInterface"; }
    const char *port_count() const override { return PORTS_1_0; }
    const char *processing() const override { return PUSH; }
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  private:
    void send(mmsghdr *messages, unsigned count);

    String _device;
    int _socket = -1;
    uint64_t _count = 0;
    uint64_t _drops = 0;
    std::set<int> _reported; ///< values of errno
};

CLICK_ENDDECLS
#endif
