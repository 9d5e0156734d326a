// A filter that raises one generated layer's events, each on its own branch, and describes what the
// layer keeps for a flow.
#pragma once

#include "engine/layers/flow_data.hh"
#include "engine/layers/layer_detail.hh"

namespace weir::engine::layers {

class LayerFilter final : public Subscriber {
  public:
    LayerFilter(const LayerInfo &layer, const FlowData &data, uint64_t &count)
        : _layer(layer), _data(data), _count(count) {}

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
        _detail = *static_cast<const LayerDetail *>(event.detail);
        _detail.source = this;
        Event own = event;
        own.detail = &_detail;
        ++_count;
        control.raise_on(_detail.event - _layer.events.begin(), own);
    }

    void describe(uint32_t slot, Fields &fields) const override {
        std::array<Value, LayerInfo::max_fields> values;
        if (_layer.describe && _layer.describe(_data.of(slot), values.data()))
            layers::describe(_layer.fields, values.data(), fields);
    }

  private:
    const LayerInfo &_layer;
    const FlowData &_data;
    uint64_t &_count;
    LayerDetail _detail;
};

} // namespace weir::engine::layers
