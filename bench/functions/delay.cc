// Measures how long packets take from the kernel's timestamp to a function. Each version prints its
// own longest wait, and the counts of all so far.
#include <weir/function.hh>

#include <chrono>
#include <cinttypes>
#include <cstdio>

struct Tally {
    uint64_t packets = 0;
    uint64_t bytes = 0;

    void carry(weir::Handover &handover) {
        handover.keep("packets", packets);
        handover.keep("bytes", bytes);
    }
};

struct Delay : weir::Monitor<Tally> {
    using Monitor::Monitor;
    static constexpr weir::EventSet events =
        weir::EventSet(weir::EventKind::packet, weir::Hook::sender) | weir::EventKind::data |
        weir::EventKind::end;

    ~Delay() override {
        std::printf("%" PRIu64 " %" PRIu64 " %" PRId64 "\n", ended.packets, ended.bytes, longest);
    }

    void on(const weir::Event &event, Tally &flow, weir::Control &) override {
        if (event.kind == weir::EventKind::packet) {
            const std::chrono::nanoseconds now =
                std::chrono::system_clock::now().time_since_epoch();
            longest = std::max(longest, now.count() - event.time);
            ++flow.packets;
        } else if (event.kind == weir::EventKind::data) {
            flow.bytes += event.chunk.bytes.size;
        } else {
            ended.packets += flow.packets;
            ended.bytes += flow.bytes;
        }
    }

    void carry(weir::Handover &handover) { ended.carry(handover); }

    Tally ended;
    weir::Time longest = 0;
};

WEIR_FUNCTION(Delay);
