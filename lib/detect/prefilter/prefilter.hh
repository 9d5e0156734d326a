// Sends on copies of the flows in which a rule of Snort's could match, each from its first packet.
#pragma once

#include "detect/prefilter/policy.hh"
#include "detect/rules/scanner.hh"
#include "weir/monitor.hh"

namespace weir::detect::prefilter {

struct Limits {
    /// The engine sends at most 64 MiB for one batch of packets.
    static constexpr uint64_t largest_buffer = mebibyte;

    uint64_t buffer = 64 << 10;       ///< held for one flow
    uint64_t memory = 256 * mebibyte; ///< held for all
};

/// Counts of packets. A packet that is still held is in neither count.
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
    /// Goes on with another policy, between two events. Flows are judged again at their next packet.
    void adopt(std::shared_ptr<const Policy> policy, rules::Scanner scanner);

  private:
    struct Judgement {
        Treatment treatment;
        uint32_t generation; ///< of the policy
    };
    struct HeldFrame {
        uint32_t size;
        uint32_t payload_offset;
        uint32_t payload_size;
        uint16_t link;
        Direction direction;
    };
    struct Held {
        std::vector<uint8_t> bytes;
        std::vector<HeldFrame> frames;
        std::array<std::optional<Seq>, 2> next;
        /// The last bytes of each direction, in which a literal may have begun.
        std::array<std::string, 2> tails;
        uint64_t weight = 0;
    };

    bool is_harmless(const Event &event, Held &held);
    Treatment judge_again(const Event &event, Treatment old);
    bool adds_content(const Flow &flow, Direction direction, Bytes payload, Held &held);
    bool has_content(const Flow &flow, Direction direction, Bytes bytes);
    bool hold(const Event &event, Held &held);
    void send(Frame frame, Control &control);
    void release(uint32_t slot, Control *control);

    std::shared_ptr<const Policy> _policy;
    rules::Scanner _scanner;
    uint32_t _generation = 0;
    PerFlow<Judgement> _judgements;
    Contexts<Held> _held;
    Limits _limits;
    uint64_t _used = 0;
    Counters &_counters;
};

} // namespace weir::detect::prefilter
