// EVE `stats` records, with the counters of all of a chain's engines.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "output/eve/eve.hh"

namespace weir::output {

struct Stats {
    Time stamp = 0;
    Time uptime = 0;
    /// By their names in the record, in which a dot opens an object.
    std::map<std::string, uint64_t, std::less<>> numbers;

    Stats &operator+=(const Stats &more);
};

/// Adds up the engines' parts of each record. Any thread may call it, and none waits for another.
class StatsCollector {
  public:
    /// Takes one engine's part for an interval. Returns the sum if it is the last of `engines`.
    std::optional<Stats> add(int64_t interval, const Stats &part, uint32_t engines);
    /// Takes an engine's part of the final record, in place of any that it gave before.
    void set_last(uint32_t engine, Stats part);
    /// Nothing if no engine has finished.
    std::optional<Stats> last() const;
    /// Sets the packets that a live link lost before the chain, which no engine knows.
    void set_kernel_drops(uint64_t drops);

  private:
    /// The most intervals that may wait for an engine that has fallen behind.
    static constexpr size_t max_waiting = 4096;

    struct Sum {
        Stats stats;
        uint32_t parts = 0;
    };

    Stats completed(Stats sum) const;

    mutable std::mutex _mutex;
    std::map<int64_t, Sum> _waiting;
    std::map<uint32_t, Stats> _last;
    std::optional<uint64_t> _kernel_drops;
};

class EveStatsRecord : private EveRecord {
  public:
    explicit EveStatsRecord(Log &log) : EveRecord(log) {}

    void write(const Stats &stats);
    void flush() { log().flush(); }
};

/// Counts flows at their `start` and `end` events, and gives its engine's part of each record. The
/// engine that completes a record writes it.
class EveStatsWriter final : public Subscriber {
  public:
    /// With an `interval` of 0 there is only the final record, which the collector's owner writes.
    EveStatsWriter(Log &log, std::shared_ptr<StatsCollector> collector, Time interval,
                   const Options &options);

    void handle(const Event &event, Control &control) override;
    void on_tick(const EngineStatus &status) override;
    void add_stats(Fields &stats) const override;
    void flush() override { _record.flush(); }

  private:
    Stats part_of(const EngineStatus &status) const;

    EveStatsRecord _record;
    std::shared_ptr<StatsCollector> _collector;
    Time _interval;
    uint32_t _engine;
    uint32_t _engines;
    bool _is_inline;
    std::optional<Time> _start;
    int64_t _intervals = 0; ///< from the epoch to the last tick

    std::array<uint64_t, 256> _started{}; ///< by the number of their protocol
    uint64_t _midstream = 0;
    uint64_t _reused = 0;
    /// Flows that have ended, by their `app_proto`: those that are not UDP, and those that are.
    std::map<std::string, std::array<uint64_t, 2>, std::less<>> _ended;
};

} // namespace weir::output
