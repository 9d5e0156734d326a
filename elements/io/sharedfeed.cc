#include <click/config.h>
#include "sharedfeed.hh"
#include <tuple>
#include "../base/support.hh"
#include "../base/topology.hh"
#include "../flow/flowclassifier.hh"
#include "base/prefetch.hh"
#include "base/spin.hh"
CLICK_DECLS

namespace weir::host {
namespace {

using io::capture::Distributor;
using io::capture::ReadResult;

/// Keeps a block's memory alive for one thread's packets. Each thread has its own count, so that
/// threads do not write to a shared cache line.
struct BlockReference {
    std::shared_ptr<const void> memory;
    std::atomic<size_t> packets;

    static void release(unsigned char *, size_t, void *self) {
        if (--static_cast<BlockReference *>(self)->packets == 0)
            delete static_cast<BlockReference *>(self);
    }
};

/// Prefetches a whole vector. Data that another core wrote arrives much faster if all of its cache
/// lines are requested at once.
template <typename T>
void prefetch(const std::vector<T> &items) {
    prefetch_lines(items.data(), items.size() * sizeof(T));
}

/// Loads a frame's headers into this core's cache, since another core may have parsed them. It uses
/// real loads, because prefetches that miss the TLB, as most would, are dropped.
void load_headers(Bytes frame) {
    if (frame.empty())
        return;
    const volatile uint8_t *bytes = frame.data;
    std::ignore = +bytes[0];
    std::ignore = +bytes[std::min<size_t>(frame.size, 54) - 1];
}

std::vector<FlowClassifier *> chains_behind(const Element &source) {
    std::vector<FlowClassifier *> chains;
    for (FlowClassifier *chain : elements_of<FlowClassifier>(source, "FlowClassifier"))
        for (const Element *feeder : sources_of(*chain))
            if (feeder == &source)
                chains.push_back(chain);
    return chains;
}

DecodeOptions decoding_of(const std::vector<FlowClassifier *> &chains) {
    if (chains.empty())
        return {};
    DecodeOptions first = chains.front()->chain_options().decode;
    for (FlowClassifier *chain : chains) {
        const DecodeOptions other = chain->chain_options().decode;
        if (other.tunnel_depth != first.tunnel_depth ||
            other.teredo_on_any_port != first.teredo_on_any_port)
            throw std::runtime_error("with THREADS, the chains behind a capture must open the same "
                                     "tunnels; give them one TUNNEL_DEPTH and TEREDO_ANY_PORT");
    }
    return first;
}

/// The lowest memory cap in the graph, since each applies to the whole process; 0 if there is none.
uint64_t memory_cap_around(const Element &source) {
    uint64_t lowest = 0;
    for (FlowClassifier *chain : elements_of<FlowClassifier>(source, "FlowClassifier"))
        if (const uint64_t cap = chain->chain_options().memory_cap; cap != 0)
            lowest = lowest == 0 ? cap : std::min(lowest, cap);
    return lowest;
}

} // namespace

SharedFeed::SharedFeed(SourceElement &source, io::capture::Timeline &timeline)
    : _source(source), _chains(chains_behind(source)),
      _distributor(timeline, source.lanes(), decoding_of(_chains), memory_cap_around(source)),
      _lanes(source.lanes()) {}

ReadResult SharedFeed::run() {
    const unsigned lane = _source.lane();
    const uint64_t progress = _distributor.progress();
    if (_distributor.runs_low(lane) && read_ahead(lane)) {
        wake_others();
    } else if (const io::capture::Block *block = _distributor.next(lane)) {
        push(*block, lane);
        if (_distributor.release(lane))
            wake_others();
    } else if (lane == 0 && _distributor.finished()) {
        return ReadResult::ended;
    } else {
        const Distributor::Step step = read(lane);
        if (step == Distributor::Step::waiting)
            return ReadResult::waiting;
        if (step == Distributor::Step::held_up) {
            idle(lane, progress);
            return ReadResult::more;
        }
        wake_others();
    }
    _source.task(lane).fast_reschedule();
    return ReadResult::more;
}

Distributor::Step SharedFeed::read(unsigned lane) {
    const io::Gate::Turn turn = take_turn();
    return _distributor.read(lane);
}

bool SharedFeed::read_ahead(unsigned lane) {
    const io::Gate::Turn turn = take_turn();
    return _distributor.read_ahead(lane);
}

void SharedFeed::push(const io::capture::Block &block, unsigned lane) {
    const std::vector<io::capture::Block::FrameDescriptor> &thread_frames =
        block.frames_by_thread[lane];
    prefetch(thread_frames);
    prefetch(block.stamps);
    BlockReference *reference =
        thread_frames.empty() ? nullptr : new BlockReference{block.memory, {thread_frames.size()}};
    for (FlowClassifier *chain : _chains)
        chain->begin_block(block.stamps);

    for (size_t first = 0; first < thread_frames.size(); first += _source.burst()) {
        const size_t end = std::min(first + _source.burst(), thread_frames.size());
        for (size_t i = first; i < end; ++i)
            load_headers(block.frame_of(thread_frames[i]).bytes);
        PacketList batch;
        {
            const io::Gate::Turn turn = take_turn();
            for (size_t i = first; i < end; ++i) {
                const Frame frame = block.frame_of(thread_frames[i]);
                ::Packet *packet = _source.wrap(frame, BlockReference::release, reference);
                if (!packet)
                    continue;
                anno::set_position(*packet, thread_frames[i].position);
                batch.append(packet);
                ++_lanes[lane].packets;
                _lanes[lane].bytes += frame.bytes.size;
            }
        }
        _source.send(batch);
    }
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): its last packet frees the reference
    for (FlowClassifier *chain : _chains)
        chain->end_block();
}

void SharedFeed::wake_others() {
    for (unsigned lane = 0; lane < _lanes.size(); ++lane)
        if (_lanes[lane].sleeping && _lanes[lane].sleeping.exchange(false))
            _source.task(lane).reschedule();
}

// A lane sets `sleeping` and then checks for progress once more, so that it cannot miss a wake-up.
void SharedFeed::idle(unsigned lane, uint64_t progress) {
    const auto has_moved = [&] { return _distributor.progress() != progress; };
    if (!spin_until(has_moved))
        _lanes[lane].sleeping = true;
    if (has_moved())
        _source.task(lane).fast_reschedule();
}

uint64_t SharedFeed::packets() const {
    uint64_t sum = 0;
    for (const Lane &lane : _lanes)
        sum += lane.packets;
    return sum;
}

uint64_t SharedFeed::bytes() const {
    uint64_t sum = 0;
    for (const Lane &lane : _lanes)
        sum += lane.bytes;
    return sum;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSharedFeed)
