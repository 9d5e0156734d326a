#include "output/captures/flow_recorder.hh"

#include "output/captures/flow_capture_sink.hh"
#include "output/sink/capture_sink.hh"
#include "output/sink/shutdown.hh"

namespace weir::output {
namespace {

/// The part of the memory that is for fragments is one in this many.
constexpr uint64_t fragment_share = 8;
/// A backlog's batch takes no more packets at this size, which leaves room for one in 64 KiB.
constexpr size_t backlog_batch_size = 48 << 10;

uint64_t frames_of(const Flow &flow) {
    return flow.packets[to_server] + flow.packets[to_client];
}

} // namespace

FlowRecorder::FlowRecorder(Output output, uint64_t memory, const Options &options,
                           RecorderCounters &counters)
    : _output(std::move(output)), _counts(counters), _flows(options.flows.capacity),
      _backlogs(memory - memory / fragment_share, counters.evictions),
      _fragments(options.decode, memory / fragment_share) {}

void FlowRecorder::handle(const Event &event, Control &control) {
    if (event.filtered) {
        if (event.flow && !_flows[event.slot].is_chosen)
            choose(event, control.flow_id());
    } else if (event.kind == EventKind::packet) {
        on_packet(event);
    } else if (event.kind == EventKind::orphan && event.anomaly == Anomaly::none) {
        _fragments.add(*event.packet);
    }
}

void FlowRecorder::on_packet(const Event &event) {
    const Packet &packet = *event.packet;
    const uint32_t slot = event.slot;
    if (packet.frame.subframe == 0)
        _frame_slots.clear();
    else if (std::find(_frame_slots.begin(), _frame_slots.end(), slot) != _frame_slots.end())
        return;
    if (packet.more_subframes)
        _frame_slots.push_back(slot);

    if (FlowState &flow = _flows[slot]; flow.is_chosen)
        save(_chosen[slot], packet);
    else
        keep(flow, event);
}

void FlowRecorder::add_frames(const Packet &packet, RecordBatch &batch) {
    if (packet.frames > 1)
        _fragments.take(packet, batch);
    batch.add(capture_record(packet.frame, _record));
}

void FlowRecorder::keep(FlowState &flow, const Event &event) {
    const Packet &packet = *event.packet;
    const uint64_t evictions = _counts.evictions;
    Backlog *backlog = _backlogs.find(flow.backlog);
    if (!backlog) {
        backlog = &_backlogs.acquire(flow.backlog);
        backlog->batches.resize(1);
        backlog->batches.back().clear();
        backlog->full_capacity = 0;
        backlog->missed = frames_of(*event.flow) - packet.frames;
    } else if (backlog->batches.back().memory() >= backlog_batch_size) {
        backlog->full_capacity += backlog->batches.back().capacity();
        backlog->batches.emplace_back();
    }
    RecordBatch &batch = backlog->batches.back();
    const size_t expected = batch.size() + packet.frames;
    add_frames(packet, batch);
    backlog->missed += expected - std::min(expected, batch.size());
    _backlogs.touch(flow.backlog);
    if (_backlogs.is_over_cap()) {
        _backlogs.destroy(flow.backlog);
        ++_counts.evictions;
    }
    if (evictions == 0 && _counts.evictions != 0)
        _output.on_eviction();
}

void FlowRecorder::save(Chosen &flow, const Packet &packet) {
    _frames.clear();
    add_frames(packet, _frames);
    if (flow.name.empty() || flow.is_cut)
        return;
    flow.is_cut = !_output.directory->reserve(Records(_frames).bytes().size());
    if (flow.is_cut) {
        ++_counts.cut;
        return;
    }
    _unsent.add_all(_frames);
    _unsent.add(FlowCaptureSink::file_record(flow.name, flow.link));
    if (_unsent.memory() >= SinkQueue::batch_size)
        submit(_unsent);
}

void FlowRecorder::choose(const Event &event, uint64_t flow_id) {
    FlowState &state = _flows[event.slot];
    state.is_chosen = true;
    std::vector<RecordBatch> batches;
    uint64_t missed = frames_of(*event.flow);
    if (Backlog *backlog = _backlogs.find(state.backlog)) {
        batches = std::move(backlog->batches);
        missed = backlog->missed;
    }
    _backlogs.destroy(state.backlog);

    uint64_t bytes = CaptureDirectory::file_overhead;
    for (const RecordBatch &batch : batches)
        bytes += Records(batch).bytes().size();
    Chosen &flow = _chosen[event.slot];
    if (!_output.directory->reserve(bytes)) {
        ++_counts.refused;
        return;
    }
    flow.name = _output.directory->free_name(event.flow->first_time, flow_id);
    flow.missed = missed;
    ++_counts.saved;
    _counts.partial += flow.missed != 0;
    if (batches.empty()) { // it gets a file even so, since its alert names one
        batches.emplace_back();
        flow.link = event.packet ? event.packet->frame.link : link_type::ethernet;
    } else {
        flow.link = batches.front()[0].key;
    }
    for (RecordBatch &batch : batches) {
        batch.add(FlowCaptureSink::file_record(flow.name, flow.link));
        submit(batch);
        batch = {};
    }
}

void FlowRecorder::submit(RecordBatch &batch) {
    _output.queue->submit(batch);
    _output.check();
}

void FlowRecorder::forget(uint32_t slot) {
    FlowState &flow = _flows[slot];
    _backlogs.release(flow.backlog);
    if (std::exchange(flow.is_chosen, false))
        _chosen.erase(slot);
}

void FlowRecorder::flush() {
    // A graph that is only checked also gets a final flush, which must not create the directory.
    if (!FinalFlush::is_active())
        _output.queue->start();
    _output.queue->submit(_unsent);
    _output.queue->flush();
    _output.check();
}

void FlowRecorder::describe(uint32_t slot, Fields &fields) const {
    const auto place = _chosen.find(slot);
    if (place == _chosen.end())
        return;
    const Chosen &flow = place->second;
    if (!flow.name.empty())
        fields.text("capture_file", _output.directory->path_of(flow.name));
    if (flow.missed != 0)
        fields.number("capture_missed", flow.missed);
    if (flow.name.empty() || flow.is_cut)
        fields.text("capture_error", "disk_cap");
}

void FlowRecorder::add_stats(Fields &stats) const {
    stats.number("pcaps.saved", _counts.saved);
    stats.number("pcaps.partial", _counts.partial);
    stats.number("pcaps.cut", _counts.cut);
    stats.number("pcaps.refused", _counts.refused);
    stats.number("pcaps.evictions", _counts.evictions);
    stats.number("pcaps.lost", _output.queue->lost());
    stats.number("pcaps.memuse", _backlogs.used());
}

} // namespace weir::output
