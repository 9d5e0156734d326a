#include "engine/layers/layer_detail.hh"

#include <fmt/format.h>

#include "base/ip_address.hh"

namespace weir::engine::layers {
namespace {

void give(Format format, const Value &value, FieldValue &out) {
    switch (format) {
    case Format::number:
        return out.number(value.number);
    case Format::flag:
        return out.flag(value.number != 0);
    case Format::text:
        return out.text(value.bytes.text());
    case Format::hex:
        return out.text(fmt::format("{:02x}", fmt::join(value.bytes, "")));
    case Format::address:
        return out.text(address_text(value.bytes));
    }
}

/// Null if there is none of that name.
const Field *find_field(List<Field> fields, std::string_view name) {
    const Field *found = std::find_if(fields.begin(), fields.end(),
                                      [&](const Field &field) { return field.name == name; });
    return found == fields.end() ? nullptr : found;
}

/// An event's field hides a flow's field of the same name.
void give(std::string_view name, const LayerDetail &detail, FieldValue &out) {
    if (const Field *own = detail.event ? find_field(detail.event->fields, name) : nullptr)
        return give(own->format, detail.values[own - detail.event->fields.begin()], out);
    const LayerInfo &layer = *detail.layer;
    const Field *kept = find_field(layer.fields, name);
    std::array<Value, LayerInfo::max_fields> values;
    if (kept && detail.flow_data && layer.describe &&
        layer.describe(detail.flow_data, values.data()))
        give(kept->format, values[kept - layer.fields.begin()], out);
}

FieldSpec spec_of(const Field &field, std::string_view meaning) {
    const FieldType type = field.format == Format::number ? FieldType::number
                           : field.format == Format::flag ? FieldType::flag
                                                          : FieldType::text;
    const auto get = [name = field.name](const Transaction &detail, FieldValue &out) {
        give(name, static_cast<const LayerDetail &>(detail), out);
    };
    return FieldSpec{field.name, type, meaning, get}.logged_if_empty();
}

} // namespace

void LayerDetail::describe(Fields &fields) const {
    for (size_t at = 0; event && at < event->fields.size; ++at) {
        NamedValue value(event->fields[at].name, fields);
        give(event->fields[at].format, values[at], value);
    }
}

Schema schema_of(const LayerInfo &layer) {
    Schema schema{
        layer.name, layer.doc.empty() ? "A layer that is described in Python." : layer.doc, {}, {}};
    for (const Field &field : layer.fields)
        schema.fields.push_back(spec_of(field, "The layer keeps it for a flow.").in_flow_record());
    for (const EventInfo &event : layer.events) {
        schema.events.push_back({event.name, "The layer's callback of this name has run."});
        for (const Field &field : event.fields)
            if (!schema.find_field(field.name))
                schema.fields.push_back(spec_of(field, "An event of the layer carries it."));
    }
    if (constexpr std::string_view name = "event"; !schema.find_field(name))
        schema.fields.push_back(
            field<LayerDetail>(name, "The name of the event.", [](const LayerDetail &detail) {
                return detail.event ? std::optional(detail.event->name) : std::nullopt;
            }));
    return schema;
}

} // namespace weir::engine::layers
