#ifndef WEIR_STREAMDUMP_HH
#define WEIR_STREAMDUMP_HH
#include "../base/eventelement.hh"
#include "output.hh"
#include "output/streams/stream_files.hh"
CLICK_DECLS

/*
=c

StreamDump(EVENT, DIRECTORY)

=s flow

saves TCP streams as files

=d

Writes each direction of each TCP connection to a file of its own in DIRECTORY, which is created if
it is missing. A direction without bytes gets no file.

EVENT is a dispatcher's C<data> event, a nested stream such as C<http.body>, or an EventFilter under
either. Each nested stream gets files of its own, which are named after its connection.

Files are named as tcpflow names them, such as C<010.000.000.001.40000-010.000.000.002.00080>. A
VLAN adds C<--> and its ID. No file is ever overwritten: if either direction's name is taken, both
get C<c1>, C<c2> and so on.

Bytes that were never seen read as zeros, so offsets stay true. Each such hole is listed in
C<holes.jsonl> in DIRECTORY. A loss at the end of a stream is listed, but does not lengthen its file.

StreamDump buffers up to 64 MiB for all streams together, and has one stream file open at a time.
On a live link another thread writes the files, and up to twice as much may wait for it. Bytes that
do not fit in that queue, or cannot be written, are left out and counted, so that a slow disk never
stops packets. On a capture file, a failed write stops the driver. After any failed write the
process exits with status 1. Only their owner may read the files.

=h files read-only

The number of stream files created.

=h bytes read-only

The number of bytes written to them, without holes.

=h holes read-only

The number of holes listed.

=h lost read-only

The number of pieces of streams that were left out because the disk was full or did not keep up.

=e

  FromCapture(web.pcap, STOP true) -> FlowClassifier -> TCPReassembler
    -> all :: EventDispatcher -> Discard;
  StreamDump(all.data, streams);

=a

TCPReassembler, EventDispatcher
*/
class StreamDump : public EventElement {
  public:
    const char *class_name() const override { return "StreamDump"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    /// A flow that is subscribed again goes on in its files.
    void declare(weir::Subscription &subscription) const override {
        subscription.keeps_state = true;
        subscription.inspects = true;
    }
    std::function<void()> reload() override;
    weir::EventSet also_needs() const override;
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &StreamDump::_directory, &StreamDump::_queues);
    }

  private:
    std::unique_ptr<weir::Subscriber> make_store(const weir::Options &options);
    std::unique_ptr<weir::output::StreamWriter> make_writer(const weir::Options &options);
    template <uint64_t weir::output::StreamDirectory::Counts::*Member>
    std::string count() const {
        return std::to_string(_directory ? _directory->counts().*Member : 0);
    }
    std::string lost() const;

    String _path;
    weir::host::Output _hole_list{*this};
    std::shared_ptr<weir::output::StreamDirectory> _directory;
    std::vector<std::shared_ptr<weir::output::SinkQueue>>
        _queues; ///< on a live link, one for each engine
};

CLICK_ENDDECLS
#endif
