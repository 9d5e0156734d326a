#ifndef WEIR_TOCAPTURE_HH
#define WEIR_TOCAPTURE_HH
#include <click/batchelement.hh>
#include <click/timer.hh>
#include <mutex>
#include <string>
#include "../base/framereader.hh"
#include "output.hh"
#include "output/sink/capture_sink.hh"
CLICK_DECLS

/*
=c

ToCapture(FILENAME [, I<keywords> FORMAT, LINK])

=s flow

writes packets to a capture file

=d

Writes whole packets, with their times in nanoseconds and the link type that their source gave
them. If it has an output, the packets go on there.

FILENAME may be a file, C<-> for standard output, or a named pipe. It is protected like the file of
a log: it must not be an input or another output, a graph that does not run leaves it alone, and a
new file can be read only by its owner. A capture that Weir wrote earlier is replaced. Any other
file of that name is kept as C<FILENAME.~1~>.

On a live link, packets never wait for the file. Those that its reader or disk cannot take in time
are left out of the capture, and counted.

Keyword arguments are:

=over 8

=item FORMAT

C<pcap> or C<pcapng>. Default is C<pcapng> if FILENAME ends in C<.pcapng>, and otherwise C<pcap>.
A pcap file holds only one link type, so a file that gets a second one becomes pcapng. A pipe cannot
be rewritten, and needs C<pcapng> from the start.

=item LINK

Integer. The LINKTYPE_ number of packets whose source does not tell it. A packet that has been
stripped to its IP header is written as raw IP. Default is 1, Ethernet.

=back

=h count read-only

The number of packets so far.

=h lost read-only

The number of those that did not reach the file.

=e

  FromCapture(in.pcap, STOP true) -> flows :: FlowClassifier(INLINE true) -> TCPReassembler
    -> all :: EventDispatcher -> ToCapture(passed.pcap);
  flows[1] -> ToCapture(dropped.pcap);

=a

FromCapture, ToDump
*/
class ToCapture : public BatchElement {
  public:
    const char *class_name() const override { return "ToCapture"; }
    const char *port_count() const override { return "1/0-1"; }
    const char *processing() const override { return PUSH; }

    /// After a FromDump, which it asks for its link type.
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT + 1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    void push(int port, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;
    void run_timer(Timer *timer) override;

  private:
    bool is_continued() const;

    String _filename;
    weir::output::CaptureSink::Format _format = weir::output::CaptureSink::Format::pcap;
    weir::host::FrameReader _frames;

    weir::host::Output _output{*this};
    Timer _timer{this};
    std::mutex _mutex; ///< for what follows
    weir::output::RecordBatch _batch;
    weir::output::Log _log;
    std::string _buffer;
};

CLICK_ENDDECLS
#endif
