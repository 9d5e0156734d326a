#include "weir/schema.hh"

#include <fmt/format.h>

namespace weir::engine {
namespace {

std::string as_code(std::string_view text) {
    return text.empty() ? "" : fmt::format("`{}`", text);
}

std::string reference_row(const EventSpec &event, bool is_logged) {
    return fmt::format("| `{}` | {} | {} | {} |\n", event.name,
                       event.kind == EventSpec::message ? "" : "yes", is_logged ? "yes" : "",
                       event.meaning);
}

std::string reference_row(const FieldSpec &field) {
    static constexpr std::string_view types[] = {"number", "flag", "text", "list or object"};
    return fmt::format("| {} | {} | {} | {} | {} | {} |\n",
                       field.type == FieldType::structure ? "" : as_code(field.name),
                       types[static_cast<size_t>(field.type)], as_code(field.eve_name),
                       field.is_in_flow_record ? "yes" : "", as_code(field.rule_buffer),
                       field.meaning);
}

} // namespace

std::vector<std::string> Schema::event_names() const {
    std::vector<std::string> names;
    names.reserve(events.size());
    for (const EventSpec &event : events)
        names.emplace_back(event.name);
    return names;
}

std::vector<std::string> Schema::field_names() const {
    std::vector<std::string> names;
    for (const FieldSpec &field : fields)
        if (field.type != FieldType::structure)
            names.emplace_back(field.name);
    return names;
}

const FieldSpec *Schema::find_field(std::string_view wanted) const {
    for (const FieldSpec &field : fields)
        if (field.name == wanted)
            return &field;
    return nullptr;
}

const FieldSpec *Schema::find_buffer(std::string_view keyword) const {
    for (const FieldSpec &field : fields)
        if (field.rule_buffer == keyword)
            return &field;
    return nullptr;
}

bool Schema::describe(const Transaction &transaction, Fields &out) const {
    const std::string_view wanted = out.only();
    bool has_any = false;
    for (const FieldSpec &field : fields) {
        if (field.type == FieldType::structure ||
            (wanted.empty() ? !field.is_in_flow_record : field.name != wanted))
            continue;
        NamedValue value(field.name, out);
        field.get(transaction, value);
        has_any |= value.was_given();
    }
    return has_any;
}

std::string Schema::reference() const {
    std::string text = fmt::format("## {}\n\n{}\n\n", name, meaning);
    text += "| Event | Stream | Logged | Meaning |\n|---|---|---|---|\n";
    for (uint32_t at = 0; at < events.size(); ++at)
        text += reference_row(events[at], is_logged(at));
    text += "\n| Field | Type | In its record | In a flow's record | Rule buffer | Meaning |\n"
            "|---|---|---|---|---|---|\n";
    for (const FieldSpec &field : fields)
        text += reference_row(field);
    return text;
}

} // namespace weir::engine
