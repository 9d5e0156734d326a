// Saves the flows for which an event is raised, from their first packet to their last.
#pragma once

#include <unordered_map>

#include "base/lru_pool.hh"
#include "output/captures/capture_directory.hh"
#include "output/captures/waiting_fragments.hh"
#include "output/sink/sink_queue.hh"
#include "weir/subscriber.hh"

namespace weir::output {

struct RecorderCounters {
    uint64_t saved = 0;     ///< flows that have a file
    uint64_t partial = 0;   ///< those of them whose first packets were no longer in memory
    uint64_t cut = 0;       ///< those of them whose last packets did not fit on the disk
    uint64_t refused = 0;   ///< flows that have no file, since the disk was at its cap
    uint64_t evictions = 0; ///< how often a flow's packets were dropped from memory
};

/// Keeps every flow's packets in memory until the flow ends or is chosen. The packets of a chosen
/// flow go to a `FlowCaptureSink`.
class FlowRecorder final : public Subscriber {
  public:
    struct Output {
        std::shared_ptr<CaptureDirectory> directory;
        std::shared_ptr<SinkQueue> queue;
        std::function<void()> check;       ///< called after each batch, as for a `Log`
        std::function<void()> on_eviction; ///< called for the first one
    };

    /// What it must be told besides the event that chooses flows.
    static constexpr EventSet needs() {
        return EventSet(EventKind::packet, Hook::sender) | EventKind::orphan | EventKind::end;
    }

    FlowRecorder(Output output, uint64_t memory, const Options &options,
                 RecorderCounters &counters);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    /// The packets stay the same when their streams are delivered again.
    void restart(uint32_t) override {}
    void flush() override;
    /// Gives the members of an alert: `capture_file` and `capture_missed`, or `capture_error`.
    void describe(uint32_t slot, Fields &fields) const override;
    void add_stats(Fields &stats) const override;

  private:
    /// The packets of a flow that is not chosen yet. They are kept in batches that the queue takes
    /// as they are, so that choosing a long flow copies nothing.
    struct Backlog {
        std::vector<RecordBatch> batches;
        size_t full_capacity = 0; ///< of all but the last batch
        uint64_t missed = 0;      ///< the flow's earlier frames that it lacks

        size_t footprint() const {
            return full_capacity + batches.capacity() * sizeof(RecordBatch) +
                   (batches.empty() ? 0 : batches.back().capacity());
        }
    };
    struct FlowState {
        PoolHandle backlog;
        bool is_chosen;
    };
    struct Chosen {
        std::string name; ///< empty if it has no file
        uint16_t link = link_type::ethernet;
        uint64_t missed = 0; ///< the frames before the first one in its file
        bool is_cut = false;
    };

    void on_packet(const Event &event);
    void add_frames(const Packet &packet, RecordBatch &batch);
    void keep(FlowState &flow, const Event &event);
    void save(Chosen &flow, const Packet &packet);
    void choose(const Event &event, uint64_t flow_id);
    void submit(RecordBatch &batch);

    Output _output;
    RecorderCounters &_counts;
    PerFlow<FlowState> _flows;
    LruPool<Backlog> _backlogs;
    WaitingFragments _fragments;
    std::unordered_map<uint32_t, Chosen> _chosen; ///< by slot
    RecordBatch _unsent;                          ///< recent packets of chosen flows
    RecordBatch _frames;
    std::string _record;
    /// The slots that have the present frame already, if it holds several datagrams.
    std::vector<uint32_t> _frame_slots;
};

} // namespace weir::output
