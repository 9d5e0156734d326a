#ifndef WEIR_FROMCAPTURE_HH
#define WEIR_FROMCAPTURE_HH
#include <click/timer.hh>
#include <atomic>
#include <optional>
#include "io/capture/timeline.hh"
#include "../base/queues.hh"
#include "../base/sourceelement.hh"
CLICK_DECLS

namespace weir::host {
class LiveFeed;
class SharedFeed;
} // namespace weir::host

/*
=c

FromCapture(FILENAME [, I<keywords> STOP, THREADS, BURST, ACTIVE, SIDE, QUIET])

=s traces

reads packets from pcap and pcapng files, or from an interface

=d

Emits the packets of one or more captures, as fast as they can be read. Reads pcap (micro- or
nanosecond, either byte order) and pcapng (any mix of sections, interfaces and link types),
plain or compressed with gzip, zstd, xz, bzip2, lz4, lzip or compress.

FILENAME is a file, a named pipe, C<-> for standard input, a glob or a directory, or several of
these with spaces between them. A name that exists as typed is that file, whatever characters it
has. A directory stands for the regular files directly in it, except hidden ones. Files are read
one after another, in the order of their first packets' times, so rotated files form one timeline
whatever their names; files that overlap in time are not interleaved. If one of the names is a
pipe, they are read in the order given.

If FILENAME names no file but a network interface, it captures from that, as FromInterface does with
its defaults, until the driver is stopped.

Put FILENAME in double quotes, as in C<"$IN">, even if it is a list. Without them, a comma in a
name ends the argument, and a slash followed by a star or by another slash starts a comment.

Each packet has its timestamp, its extra length (the bytes that the snap length cut off) and its
link type, which FlowClassifier reads. Ethernet frames have their MAC header set. Packets are
writable, and have headroom in a graph whose elements may add headers. With one thread, reading waits
while a Queue or a Pipeliner downstream is full.

A file that is missing or not a capture is a configuration error. An empty file, as rotation leaves,
is skipped with a note, unless there is no other. If a file turns out to be cut short or corrupt,
the packets before the fault and all later files are still emitted; in a compressed file the fault
is at the start of the damaged block. Then FromCapture names the file and the offset and stops the
driver, and the exit status is 1. It is also 1 if anything stops the driver before the input has
been read.

A packet may have 16 MiB, and a pcapng section 65,536 interfaces.

Keyword arguments are:

=over 8

=item STOP

Boolean. Whether to stop the driver after the last packet. Default is false.

=item THREADS

How many threads share the packets, up to 256. A packet's innermost addresses choose its thread, and
a chain behind it logs what one thread would; see docs/live.md. FastClick needs a C<-j> at least
as large. Default is 1.

=item BURST

Integer from 1 to 8192. The most packets in one batch. Default is 256.

=item ACTIVE

Boolean. If false, nothing is emitted until the C<active> handler is set. Default is true.

=item SIDE

0 or 1, for a graph that takes a capture, an interface or a pair of interfaces in one variable. If
FILENAME is a pair, such as C<eth1:eth2>, it captures from that side of it. Otherwise side 0 reads
FILENAME as usual, and side 1 emits nothing. ToInterface and FitMTU take the same pair.

=item QUIET

Boolean. If true, faults are all that is printed. Otherwise a run ends with a count of packets on
standard error, and one that takes over a second shows its progress there, if that is a terminal.
Default is false.

=back

=h count read-only

The number of packets emitted.

=h bytes read-only

Their captured lengths, summed.

=h drops read-only

On an interface, the number of packets that the kernel dropped.

=h skipped read-only

The number of records that held no packet: pcapng blocks of unknown types, and pcap records that
are all zeros.

=h progress read-only

The part of the input that has been read, from 0 to 1. Empty for a pipe or an interface.

=h active read/write

Whether packets are being emitted.

=e

  FromCapture("pcap/eth0.pcap*", STOP true) -> FlowClassifier -> Discard;

=a

FlowClassifier, FromInterface, FromDump, ToDump */

class FromCapture : public SourceElement {
  public:
    FromCapture();
    ~FromCapture() override;

    const char *class_name() const override { return "FromCapture"; }
    /// Without the privilege to capture, it fails before any log is opened.
    int configure_phase() const override { return CONFIGURE_PHASE_PRIVILEGED; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void cleanup(CleanupStage stage) override;

    bool run_task(Task *) override;
    void selected(int descriptor, int mask) override;
    void run_timer(Timer *) override;
    bool is_live() const override { return !_interface.empty(); }
    bool is_unused() const override { return !_timeline && !is_live(); }
    bool is_behind() const override;
    bool reads(const String &path) const override;
    bool has_started() const override { return _started; }

  private:
    weir::io::capture::ReadResult run_alone();
    void wait_for_input();
    void stop_waiting();
    void finish();
    void report_faults();
    void show_progress();
    void erase_progress();

    /// These are called while the engines stand still.
    uint64_t packets() const;
    uint64_t bytes() const;
    uint64_t drops() const;
    uint64_t skipped() const { return _timeline ? _timeline->skipped().total() : 0; }
    template <auto Count>
    std::string print() const {
        return std::to_string((this->*Count)());
    }
    std::string progress() const;
    std::string summary() const;

    std::optional<weir::io::capture::Timeline> _timeline;
    std::unique_ptr<weir::host::SharedFeed> _shared; ///< reads the timeline, if there are threads
    std::string _interface;
    std::unique_ptr<weir::host::LiveFeed> _live;
    weir::host::Queues _queues;
    Timer _progress_timer{this};

    bool _stop = false;

    int _awaited = -1; ///< the descriptor that the driver watches for us
    std::atomic<bool> _started{false};
    std::atomic<bool> _finished{false};
    std::atomic<bool> _progress_shown{false};
    uint64_t _count = 0; ///< of a timeline that one thread reads
    uint64_t _bytes = 0;
};

CLICK_ENDDECLS
#endif
