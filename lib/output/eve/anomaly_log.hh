// Decides which `error` events get a record, so that one flow or one flood cannot fill a log.
#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <string>

#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output {

/// Writes anomalies in one format.
class AnomalyWriter {
  public:
    virtual ~AnomalyWriter() = default;

    virtual void write(const Event &error, const Control &control) = 0;
    /// Says that the element of this name dropped the event's packet or blocked its flow.
    virtual void write_verdict(const Event &event, const Control &control,
                               std::string_view element) = 0;
    /// Says that `count` anomalies outside flows got no record. The last of them was at `time`.
    virtual void write_omitted(Anomaly anomaly, bool blocked, uint64_t count, Time time) = 0;
    virtual void flush() = 0;
};

/// A flow gets one record for each direction, anomaly and action, and a few more for its gaps.
/// Outside flows, records are limited by rate, and one more counts those that were left out.
class AnomalyRecorder final : public Subscriber {
  public:
    static constexpr uint8_t gaps_per_stream = 16;
    /// For each anomaly, in each second of the packets' time.
    static constexpr uint32_t records_per_second = 100;
    static constexpr uint32_t blocks_per_second = 1000;

    enum class Choice : uint8_t { all, blocked };

    AnomalyRecorder(std::unique_ptr<AnomalyWriter> writer, uint32_t capacity,
                    Choice choice = Choice::all)
        : _writer(std::move(writer)), _choice(choice), _flows(capacity) {}

    void handle(const Event &event, Control &control) override;
    void flush() override;

  private:
    /// What has been logged for one flow. An entry is reset only when another flow in its slot has
    /// an anomaly, so flows without anomalies never touch this memory.
    struct Recorded {
        uint64_t serial;
        std::bitset<anomaly_count * 4> kinds;
        std::array<uint8_t, 2> gaps;
    };
    struct Rate {
        Time second = -1;
        uint32_t written = 0;
        uint64_t omitted = 0;
        Time last_omitted = 0;
    };

    bool is_new_to_flow(const Event &event, bool blocked);
    bool is_within_rate(const Event &event, bool blocked);
    void report_omitted(Anomaly anomaly, bool blocked);

    std::unique_ptr<AnomalyWriter> _writer;
    Choice _choice;
    PerFlow<Recorded> _flows;
    std::array<std::array<Rate, 2>, anomaly_count> _rates; ///< of allowed and of blocked packets
};

/// Records that an element has given a verdict: once for each flow, and for each packet outside any.
class VerdictRecorder final : public Subscriber {
  public:
    VerdictRecorder(std::unique_ptr<AnomalyWriter> writer, std::string element, uint32_t capacity)
        : _writer(std::move(writer)), _element(std::move(element)), _serials(capacity) {}

    void handle(const Event &event, Control &control) override;
    void flush() override { _writer->flush(); }

  private:
    std::unique_ptr<AnomalyWriter> _writer;
    std::string _element;
    PerFlow<uint64_t> _serials; ///< of the last flow in each slot that got a record
};

/// Whether the addresses in the packet of an `error` outside any flow may be read.
bool names_hosts(const Event &error);

} // namespace weir::output
