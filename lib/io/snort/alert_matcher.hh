// Finds the flow and the packet that each of Snort's alerts belongs to.
//
// An alert names addresses, ports and a packet's time, and is written before the verdict on the
// packet that caused it. So it goes with the first packet of those ends that comes back, if that is
// no older than the alert and its flow is no younger. This tells apart flows that reuse their ports.
// Snort may also raise an alert much later, when it flushes a stream. That one is looked up.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "io/snort/alert.hh"
#include "weir/engine.hh"

namespace weir::io::snort {

class AlertMatcher {
  public:
    struct Match {
        Alert alert;
        std::optional<FlowId> flow;
        Direction direction = to_server;
    };

    /// Call it for each flow that Snort is shown.
    void add_flow(const Engine &engine, FlowId id);
    /// `sent` counts the packets that had gone into the link when the alert was read.
    void add(const Engine &engine, Alert alert, uint64_t sent);
    bool has_alerts() const { return !_pending.empty(); }

    // Each of these removes the alerts that it returns.

    /// For a packet that has come back. `id` is empty outside any flow.
    std::vector<Match> take_for_packet(const Engine &engine, std::optional<FlowId> id,
                                       const Frame &frame, bool is_fragment);
    /// For a flow whose packets have all come back.
    std::vector<Match> take_for_flow(const Engine &engine, FlowId id);
    /// Those that no packet can claim any more, now that `returned` packets have come back.
    std::vector<Match> take_overdue(const Engine &engine, uint64_t returned);

  private:
    struct Pending {
        Alert alert;
        uint64_t sent;
        /// The flow with its addresses, ports and time. There is none if Snort has not opened a
        /// tunnel that the engine has.
        std::optional<FlowId> named;
    };

    std::optional<FlowId> look_up(const Engine &engine, const Alert &alert) const;
    template <typename Choose>
    std::vector<Match> take_if(const Engine &engine, Choose choose);

    std::list<Pending> _pending;
    /// By a hash of addresses and ports, and then by their start. Flows that have gone are swept out
    /// now and then.
    std::multimap<std::pair<uint64_t, Time>, FlowId> _flows;
};

} // namespace weir::io::snort
