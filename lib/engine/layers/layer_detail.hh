// What comes with the events and errors of generated layers, and the table of their fields.
#pragma once

#include "weir/schema.hh"
#include "weir/stack.hh"

namespace weir::engine::layers {

struct LayerDetail final : Transaction {
    const LayerInfo *layer = nullptr;
    const EventInfo *event = nullptr; ///< null for an error
    const Value *values = nullptr;    ///< of the event's fields
    const void *flow_data = nullptr;  ///< what the stack keeps for the flow, if that is known

    /// Gives the event's own fields.
    void describe(Fields &fields) const;
};

/// A layer's events, and the fields of those and of its flows. It borrows the layer's names.
Schema schema_of(const LayerInfo &layer);

} // namespace weir::engine::layers
