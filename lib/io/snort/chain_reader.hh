// A function's end of a chain, for FromChain and the C client. Its header knows nothing of DPDK.
#pragma once

#include <memory>

#include "io/snort/consumer_settings.hh"
#include "io/snort/delivery.hh"

namespace weir::io::snort {

class Consumer;

/// It has one delivery at a time. Failures throw.
class ChainReader {
  public:
    enum class Status : uint8_t {
        ready,
        timeout,
        graph_gone, ///< all of its flows are over; the next call waits for another graph
        finished    ///< the same, with `Settings::once`
    };

    explicit ChainReader(Settings settings);
    ~ChainReader();

    /// The next packet, or note that a flow is over. Null if none is at hand; then call `wait`. It
    /// passes the previous one, if that has no verdict yet.
    const Delivery *next();
    const Label &label() const;
    /// `length` counts for `replace` only.
    void judge(Verdict verdict, uint32_t length);

    /// `deadline` is of `steady_now`. After a timeout, `descriptor` becomes readable when there is
    /// more to do, unless it is -1: then no graph is there, and `wait` must be called again soon.
    Status wait(Time deadline);
    int descriptor() const;
    bool is_replaying() const;
    uint64_t missed() const;

  private:
    std::unique_ptr<Consumer> _consumer;
    Delivery _delivery{};
    bool _owes_verdict = false;
    bool _has_started = false;
    uint32_t _epoch = 0;
};

} // namespace weir::io::snort
