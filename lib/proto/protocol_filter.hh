// The filters behind ParseHTTP, ParseProtocol and their kin.
#pragma once

#include "proto/app_layer.hh"

namespace weir::proto {

/// Raises each event of one protocol on a branch of its own, and describes the protocol's fields.
class ProtocolFilter final : public LayerClient {
  public:
    ProtocolFilter(const Protocol &protocol, ParserCounters &counters)
        : LayerClient({&protocol}, counters), _protocol(protocol) {}

    std::optional<uint32_t> branch_of(const Protocol &, uint32_t event) const override {
        return event;
    }
    void describe(uint32_t slot, Fields &fields) const override {
        if (const Transaction *summary = layer().summary(slot, _protocol))
            _protocol.describe(*summary, fields);
    }
    /// One segment may hold several messages, and the parser has read them all before the first
    /// event is delivered. So the event's own transaction comes before the flow's summary.
    void describe_event(const Event &event, Fields &fields) const override {
        const auto *own = event.detail_as<Transaction>();
        if (own && own->carrier)
            own = own->carrier;
        if (!own || own->source != &layer() || own->schema != &_protocol ||
            !_protocol.describe(*own, fields))
            LayerClient::describe_event(event, fields);
    }

  private:
    const Protocol &_protocol;
};

/// Has a branch for each of several protocols, on which it raises the events that are logged.
class AnyProtocolFilter final : public LayerClient {
  public:
    AnyProtocolFilter(const std::vector<const Protocol *> &protocols, ParserCounters &counters)
        : LayerClient(protocols, counters), _by_branch(protocols) {}

    std::optional<uint32_t> branch_of(const Protocol &protocol, uint32_t event) const override {
        if (!protocol.is_logged(event))
            return std::nullopt;
        return std::find(_by_branch.begin(), _by_branch.end(), &protocol) - _by_branch.begin();
    }

  private:
    std::vector<const Protocol *> _by_branch;
};

} // namespace weir::proto
