// A filter that raises one generated layer's events, each on its own branch, and describes what the
// layer keeps for a flow.
#pragma once

#include "engine/layers/flow_data.hh"
#include "engine/layers/layer_detail.hh"
#include "weir/subscriber.hh"

namespace weir::engine::layers {

class LayerFilter final : public Subscriber {
  public:
    /// `schema` is what `schema_of` gives for the layer.
    LayerFilter(const LayerInfo &layer, const Schema &schema, const FlowData &data, uint64_t &count)
        : _layer(layer), _schema(schema), _data(data), _count(count) {}

    /// Passes only the events of this layer.
    static Guard guard_for(const LayerInfo &layer) {
        const auto number = reinterpret_cast<uintptr_t>(&layer);
        const auto layer_of = [](const Event &event) -> uint64_t {
            return reinterpret_cast<uintptr_t>(
                static_cast<const LayerDetail *>(event.detail)->layer);
        };
        return {layer_of, number, number};
    }

    void handle(const Event &event, Control &control) override {
        auto &detail =
            control.arena().make<LayerDetail>(*static_cast<const LayerDetail *>(event.detail));
        detail.schema = &_schema;
        detail.source = this;
        detail.flow_data = event.flow ? _data.of(event.slot) : nullptr;
        Event own = event;
        own.detail = &detail;
        ++_count;
        control.raise_on(detail.event - _layer.events.begin(), own);
    }

    void describe(uint32_t slot, Fields &fields) const override {
        LayerDetail flow;
        flow.layer = &_layer;
        flow.flow_data = _data.of(slot);
        _schema.describe(flow, fields);
    }
    void describe_event(const Event &event, Fields &fields) const override {
        if (const auto *own = event.detail_as<Transaction>(); own && own->source == this)
            _schema.describe(*own, fields);
        else
            Subscriber::describe_event(event, fields);
    }

  private:
    const LayerInfo &_layer;
    const Schema &_schema;
    const FlowData &_data;
    uint64_t &_count;
};

} // namespace weir::engine::layers
