// An action that keeps an inventory of hosts and their software, and logs each new entry.
#pragma once

#include "apps/assets/inventory.hh"
#include "apps/assets/signatures.hh"
#include "base/per_flow_pool.hh"
#include "output/eve/eve.hh"
#include "weir/options.hh"

namespace weir::apps::assets {

struct Limits {
    static constexpr uint64_t max_depth = 16 * mebibyte;
    static constexpr unsigned datagrams = 8; ///< searched, in each direction of a UDP flow

    uint32_t capacity = 1 << 18;      ///< assets
    uint64_t depth = 64 << 10;        ///< bytes searched, from the start of each stream
    uint64_t memory = 256 * mebibyte; ///< for the streams that are being searched
};

/// The most assets under a cap on the whole process. Evicting flows frees none of them, so they
/// get about a tenth of it.
constexpr uint64_t capacity_under(uint64_t memory_cap) {
    constexpr uint64_t usual_entry = 512;
    return memory_cap / 10 / usual_entry;
}

struct Findings {
    Inventory inventory;
    uint64_t evictions = 0; ///< from the inventory
    uint64_t abandoned = 0; ///< flows given up at the memory cap, and searches that were too hard
};

class Detector final : public output::EveWriter {
  public:
    /// The events that it needs besides `data`.
    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::sender) | EventKind::orphan | EventKind::close;

    Detector(output::Log &log, std::shared_ptr<const Signatures> signatures, const Limits &limits,
             uint32_t flow_capacity, Findings &findings);

    /// A stream that is still being searched is searched afresh, from its start.
    void adopt(std::shared_ptr<const Signatures> signatures) {
        _signatures = std::move(signatures);
        ++_generation;
    }

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;

  private:
    /// How far one direction of a flow has been examined.
    struct Progress {
        uint8_t datagrams : 4;
        bool seen : 1;
        bool fingerprinted : 1;
        bool searched : 1;
        bool evicted : 1; ///< evicted before the search was over, and not yet reported
    };
    /// A signature that a stream may yet match.
    struct Candidate {
        uint32_t number;
        uint32_t from;
    };
    struct Search {
        std::string bytes;
        std::vector<Candidate> candidates;
        uint32_t generation = 0; ///< of the signatures that `candidates` numbers
        uint64_t work = 0;       ///< the total bytes that all attempts so far have searched
    };
    struct Searches : std::array<Search, 2> {
        size_t footprint() const;
    };

    void on_packet(const Event &event, Control &control);
    void on_syn(const Event &event, Control &control);
    void on_datagram(const Event &event, Control &control);
    void on_stream(const Event &event, Control &control);
    bool decide(const SoftwareSignature &signature, std::string_view bytes, uint32_t &from,
                bool whole, const Event &event, Control &control);
    void note_neighbour(std::optional<Asset> asset, const Event &event, Control &control);
    void note(const Asset &asset, const Event &event, Control &control);

    std::shared_ptr<const Signatures> _signatures;
    uint32_t _generation = 1;
    Limits _limits;
    Matcher _matcher;
    PerFlow<std::array<Progress, 2>> _progress;
    PerFlowPool<Searches> _searches;
    Findings &_findings;
};

} // namespace weir::apps::assets
