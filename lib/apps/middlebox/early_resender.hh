// Halfback's proactive retransmission (Li, Dong and Godfrey, CoNEXT 2015), from the middle of the
// path.
#pragma once

#include <list>

#include "apps/middlebox/wire.hh"
#include "weir/monitor.hh"

namespace weir::apps::middlebox {

struct HalfbackOptions {
    uint64_t threshold = 141 << 10;  ///< bytes in one direction, beyond which a flow is not short
    Time wait = millisecond;         ///< the longest that a copy waits for an ACK
    uint64_t memory = 64 * mebibyte; ///< for all copies, in all engines
};

struct HalfbackCounters {
    uint64_t resent = 0;
    uint64_t long_flows = 0;
    uint64_t skipped = 0; ///< segments that there was no room to copy
    uint64_t memory = 0;
};

/// Copies each new segment of a short flow, and sends it once more unless it is acknowledged first.
/// Each ACK triggers the newest copy, because the sender would be slowest to notice the loss of
/// that segment. A timer sends the remaining copies. They cannot wait for the ACKs of the whole
/// flight, since by then the sender knows of any loss itself.
class EarlyResender final : public Subscriber {
  public:
    EarlyResender(const HalfbackOptions &settings, const Options &options,
                  HalfbackCounters &counters);

    /// Takes `packet` on the receiver's hook.
    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;

  private:
    struct Copy {
        Seq end;
        uint16_t link;
        Buffer frame;
    };
    using Copies = std::list<Copy>; ///< oldest first
    struct Progress {
        Seq copied;   ///< just past the newest segment
        bool started; ///< `copied` is valid
    };

    bool is_short_and_open(const Event &event);
    void keep(const Event &event, Control &control);
    void answer(const Event &event, Control &control);
    void resend(Copies &copies, Copies::iterator copy, Control &control);
    void discard(Copies &copies, Copies::iterator copy);
    static uint64_t memory_of(size_t frame_size);

    HalfbackOptions _settings; ///< with this engine's share of the memory
    HalfbackCounters &_counters;
    PerFlow<std::array<Progress, 2>> _progress;
    Contexts<std::array<Copies, 2>> _waiting; ///< by direction, while the flow's timer runs
};

} // namespace weir::apps::middlebox
