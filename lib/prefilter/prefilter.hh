// Sends on copies of the flows in which a rule of Snort's could match, each from its first packet.
#pragma once

#include "prefilter/policy.hh"
#include "rules/scanner.hh"
#include "weir/monitor.hh"

namespace weir::prefilter {

struct Limits {
    /// The engine sends at most 64 MiB for one batch of packets.
    static constexpr uint64_t largest_buffer = mebibyte;

    uint64_t buffer = 64 << 10;       ///< held for one flow
    uint64_t memory = 256 * mebibyte; ///< held for all
};

/// Packets. Those that are in none of these are still held.
struct Counters {
    uint64_t inspected = 0;
    uint64_t skipped = 0;
};

class Prefilter final : public Subscriber {
  public:
    Prefilter(std::shared_ptr<const Policy> policy, const Options &options, const Limits &limits,
              Counters &counters);

    /// Takes `packet` on the sender's hook, and `orphan`.
    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;

  private:
    struct Held {
        std::vector<uint8_t> bytes;
        std::vector<std::pair<uint32_t, uint16_t>> frames; ///< their sizes and links
        std::array<std::optional<Seq>, 2> next;
        std::array<std::string, 2> tails; ///< in which a literal may have begun
        uint64_t weight = 0;
    };

    bool is_harmless(const Event &event, Held &held);
    bool has_content(const Event &event, Bytes bytes);
    bool hold(const Frame &frame, Held &held);
    void send(Frame frame, Control &control);
    void release(uint32_t slot, Control *control);

    std::shared_ptr<const Policy> _policy;
    rules::Scanner _scanner;
    PerFlow<Treatment> _treatments;
    Contexts<Held> _held;
    Limits _limits;
    uint64_t _used = 0;
    Counters &_counters;
};

} // namespace weir::prefilter
