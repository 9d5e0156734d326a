#ifndef WEIR_FROMCHAIN_HH
#define WEIR_FROMCHAIN_HH
#include <click/timer.hh>
#include <memory>
#include <vector>
#include "../base/sourceelement.hh"
#include "io/snort/chain_reader.hh"
CLICK_DECLS

class FlowClassifier;

/*
=c

FromChain([SOCKET, I<keywords> STOP, BURST, ACTIVE, QUIET])

=s comm

takes classified packets from another Click process

=d

Attaches to the rings of a ToSnort in another process, as a passive Snort would, and emits a copy of
each packet as an Ethernet frame. Either process may start first, and either may restart.

Each packet has what the other graph knows of it: the flags annotation, with 0x20 if its headers were
checked, the flow ID, the paint, and the flow's number as its aggregate.

A FlowClassifier that has no other source, and no queue before it, classifies nothing again. Its flows
are those of the other graph, with the same C<flow_id>, client and application. They end when that
graph ends them, and for its reason, so the classifier's own timeouts do not apply.

Keyword arguments are:

=over 8

=item SOCKET

The socket of the other graph's ToSnort. Default is F</run/weir-snort.sock>.

=item STOP

Boolean. If true, the other graph counts as a capture: the driver stops when it ends, logs start
afresh, and a slow log holds that graph back. Otherwise it counts as a live link, and FromChain waits
for the next graph. Default is false.

=item BURST

Integer from 1 to 8192. The most packets in one batch. Default is 256.

=item ACTIVE

Boolean. If false, nothing is emitted until the C<active> handler is set. Default is true.

=item THREADS

It must be 1. To share the load, start several processes, and give the other graph's ToSnort SNORTS.

=item QUIET

Boolean. Leaves out the summary on standard error. Default is false.

=back

=h count read-only

The number of packets emitted.

=h missed read-only

The number that the other graph dropped, because this one was too slow.

=h active read/write

Whether packets are being emitted.

=e

  FromChain(next.sock) -> FlowClassifier -> TCPReassembler -> all :: EventDispatcher -> Discard;
  FlowLog(all.end);

=a

ToSnort, FlowClassifier
*/
class FromChain : public SourceElement {
  public:
    const char *class_name() const override { return "FromChain"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    bool run_task(Task *) override;
    void selected(int descriptor, int mask) override;
    void run_timer(Timer *) override;

    bool is_live() const override { return !_stop; }
    /// The times of a replay must move the clock, and not the present.
    bool is_behind() const override { return _has_more || _reader->is_replaying(); }
    bool has_started() const override { return _has_started; }
    bool classifies() const override { return true; }
    weir::Classification classification_of(const Packet &packet) const override;

  private:
    using Delivery = weir::io::snort::Delivery;

    bool push_some();
    Packet *make_packet(const Delivery &delivery);
    void end_flow(const Delivery &note);
    void wait();
    void stop_waiting();

    std::string _socket;
    bool _stop = false;
    int _flags_offset = 0;
    std::vector<FlowClassifier *> _chains;

    std::shared_ptr<weir::io::snort::ChainReader>
        _reader;                                 ///< shared with the other graph of a hot-swap
    std::vector<weir::io::snort::Label> _labels; ///< of the batch that is being pushed
    Timer _timer{this};
    int _awaited = -1; ///< the descriptor that the driver watches
    bool _has_more = false;
    bool _has_started = false;
    bool _is_finished = false;
    uint64_t _count = 0;
};

CLICK_ENDDECLS
#endif
