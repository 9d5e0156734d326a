// What comes with the events and errors of generated layers.
#pragma once

#include <vector>

#include "engine/event/described_detail.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

/// Those of its flows and of its events, each once.
std::vector<std::string> field_names(const LayerInfo &layer);

/// Gives each value under its field's name.
void describe(List<Field> names, const Value *values, Fields &fields);

struct LayerDetail final : DescribedDetail {
    const LayerInfo *layer = nullptr;
    const EventInfo *event = nullptr; ///< null for an error
    const Value *values = nullptr;

    void describe(Fields &fields) const override {
        if (event)
            layers::describe(event->fields, values, fields);
    }
};

} // namespace weir::engine::layers
