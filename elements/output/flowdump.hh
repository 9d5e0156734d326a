#ifndef WEIR_FLOWDUMP_HH
#define WEIR_FLOWDUMP_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "output/captures/flow_recorder.hh"
CLICK_DECLS

/*
=c

FlowDump(EVENT [, DIRECTORY, I<keywords> MEMORY, DISK])

=s flow

saves the flows that alert as captures, from their first packet

=d

Saves each flow for which EVENT is raised as a pcap file in DIRECTORY, from the flow's first packet to
its last. To that end it keeps the packets of every open flow in memory. Frames are saved as they
arrived, with their tunnel headers and in their fragments.

EVENT is a filter or one of its events, such as C<ids.alert>. An AlertLog with the same EVENT can name
this element as its CAPTURE, and its records then name the files.

A file is named after its flow's start, in seconds, and its C<flow_id>. The directory is created if it
is missing, only their owner may read the files, and no file is overwritten. Without DIRECTORY the
element is switched off, and costs nothing.

Another thread writes the files. On a live link, packets are left out and counted if the disk does
not keep up. On a capture file, a failed write stops the driver. After any failed write the process
exits with status 1.

Keyword arguments are:

=over 8

=item MEMORY

Size. The cap on the packets that are kept. At the cap, the flow that has been quiet longest loses its
packets, but flows of over 1MB go first while they take more than half. If that flow alerts later, its
file lacks the start, and its alert has C<capture_missed>. On a live link, as much again may wait for
the disk. Default is 20% of the process's cap.

=item DISK

Size. The cap on the files in DIRECTORY, which a reload counts again. A flow that does not fit is not
saved, or is cut short. Default is 10GB.

=back

=h count read-only

The number of flows that have a file.

=h partial read-only

How many of those files lack the start of their flow.

=h cut read-only

How many of those files lack the end of their flow, because of DISK.

=h refused read-only

The number of flows that have no file, because of DISK.

=h evictions read-only

How often a flow lost its packets at the MEMORY cap.

=h lost read-only

The number of packets that were left out because the disk did not take them.

=e

  ids :: SnortRules(all.data, RULES snort.conf);
  pcaps :: FlowDump(ids.alert, pcaps);
  AlertLog(ids.alert, eve.json, CAPTURE pcaps);

=a

AlertLog, StreamDump, ToCapture
*/
class FlowDump : public EventElement {
  public:
    const char *class_name() const override { return "FlowDump"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    bool is_enabled() const override { return !_path.empty(); }
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override { return weir::output::FlowRecorder::needs(); }
    std::function<void()> reload() override;
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &FlowDump::_directory, &FlowDump::_queues,
                               &FlowDump::_counters);
    }

  private:
    std::shared_ptr<weir::output::SinkQueue> make_queue(uint64_t memory);
    std::string lost() const;

    String _path;
    uint64_t _memory = 0;
    uint64_t _disk = 10240 * weir::mebibyte;
    std::shared_ptr<weir::output::CaptureDirectory> _directory;
    std::vector<std::shared_ptr<weir::output::SinkQueue>> _queues; ///< one for each engine
    std::shared_ptr<std::once_flag> _eviction_warning = std::make_shared<std::once_flag>();
    weir::host::PerEngine<weir::output::RecorderCounters> _counters;
};

CLICK_ENDDECLS
#endif
