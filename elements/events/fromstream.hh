#ifndef WEIR_FROMSTREAM_HH
#define WEIR_FROMSTREAM_HH
#include "../base/chainhead.hh"
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
CLICK_DECLS

/*
=c

FromStream(EVENT [, I<keywords> HEADERS])

=s flow

emits reassembled bytes as packets

=d

Makes a packet of each piece of a stream, so that stock elements get its bytes in order and only once.
EVENT is a dispatcher's C<data>, or a nested stream such as the C<body> of a ParseHTTP. The packets
leave after the batch that caused them, on the chain's own threads.

Each packet starts with an IP header and a TCP header, which have the flow's addresses and ports and
right checksums. Its sequence number is 1 plus the offset of its first byte in the stream, so a gap
shows as a jump. It has the flow's annotations: the flags, the flow ID, the direction as its paint, and
the flow's number as its aggregate.

A packet holds at most 65,495 bytes of the stream. One batch may cause 256 MiB of packets. Further
bytes are left out, and raise the error C<cannot_send>.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event, or a nested stream.

=item HEADERS

Boolean. If false, a packet holds nothing but the stream's bytes. Default is true.

=back

=h count read-only

The number of packets that it has made.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> TCPReassembler
    -> web :: EventDispatcher(SCOPE "tcp port 80") -> Discard;
  FromStream(web.data) -> ToCapture(in-order.pcap);

=a

StreamDump, EventDispatcher, TCPReassembler
*/
class FromStream : public EventElement, private ChainListener {
  public:
    FromStream() { in_batch_mode = BATCH_MODE_YES; }

    const char *class_name() const override { return "FromStream"; }
    const char *port_count() const override { return PORTS_0_1; }
    const char *processing() const override { return PUSH; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;
    bool get_spawning_threads(Bitvector &threads, bool is_output, int port) override;

    void declare(weir::Subscription &subscription) const override { subscription.stateless = true; }
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;

  private:
    /// The packets that one engine has made during its present batch.
    struct alignas(64) Outbox {
        std::vector<Packet *> packets;
        uint64_t bytes = 0;
        std::vector<uint8_t> datagram; ///< scratch space
    };

    Packet *make_packet(const weir::Event &event, const weir::Chunk &piece, uint32_t engine);
    void after_batch(uint32_t engine) override;

    bool _has_headers = true;
    bool _is_finding_threads = false; ///< guards against a cycle in the graph
    int _flags_offset = 0;
    std::deque<Outbox> _outboxes;
    weir::host::PerEngine<uint64_t> _count;
};

CLICK_ENDDECLS
#endif
