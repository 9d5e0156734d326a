// Finds retransmissions that differ from what was first sent.
#pragma once

#include <string>
#include <vector>

#include "apps/abacus/stream_samples.hh"
#include "engine/tcp/range_set.hh"
#include "weir/monitor.hh"

namespace weir::apps {

/// A filter under `rexmit`. It compares with what `Control::peek` has, and then with samples.
class RexmitChecker final : public Subscriber {
  public:
    struct Settings {
        uint64_t sampled = 0; ///< how far back samples reach, in bytes; 0 takes none
        uint32_t stride = 64;
        uint64_t memory = 0; ///< for the samples of all streams; 0 is 25% of the process's cap
        uint64_t secret = 0;
    };
    struct Counters {
        uint64_t checked = 0;
        uint64_t forged = 0;
        uint64_t unchecked = 0;
        uint64_t unchecked_bytes = 0;
        uint64_t memory = 0;
        uint64_t limited = 0;
    };

    static EventSet also_needs(const Settings &settings) {
        return EventSet(EventKind::error) | (settings.sampled != 0 ? EventKind::data : EventSet());
    }
    static std::vector<std::string> fields() { return {"forged", "unchecked", "unchecked_bytes"}; }

    RexmitChecker(const Settings &settings, const Options &options, Counters &counters);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    using Finding = StreamSamples::Finding;

    /// Where a stream's segments had bad checksums.
    struct Damage {
        RangeSet ranges;
        uint64_t frames = 0;
    };
    struct Tally {
        uint64_t forged = 0;
        uint64_t unchecked = 0;
        uint64_t unchecked_bytes = 0;
    };

    void sample(const Event &event);
    void note_damage(const Event &event);
    void check(const Event &event, Control &control);
    Finding compare(const Event &event, const Control &control);
    bool is_exempt(const Event &event, uint64_t difference) const;
    StreamSamples::Scheme scheme_of(const Event &event) const;

    Settings _settings;
    uint64_t _memory_share;
    Counters &_counters;
    Signature _signature;
    Contexts<std::array<StreamSamples, 2>> _samples;
    Contexts<std::array<Damage, 2>> _damage;
    Contexts<Tally> _tallies;
};

} // namespace weir::apps
