#include "weir/schema.hh"

#include <fmt/format.h>

namespace weir::engine {
namespace {

std::string as_code(std::string_view text) {
    return text.empty() ? "" : fmt::format("`{}`", text);
}

/// Its names, and the dialects that have it.
std::string text_of(const RuleKeyword &keyword) {
    std::vector<std::string_view> dialects;
    for (const Dialect dialect : all_dialects)
        if (keyword.dialects.has(dialect))
            dialects.push_back(title_of(dialect));
    return fmt::format("`{}` ({})", fmt::join(keyword.names, "`, `"), fmt::join(dialects, ", "));
}

std::string buffers_of(const FieldSpec &field) {
    std::vector<std::string> texts;
    texts.reserve(field.buffers.size());
    for (const RuleKeyword &buffer : field.buffers)
        texts.push_back(text_of(buffer));
    return fmt::format("{}", fmt::join(texts, "; "));
}

std::string reference_row(const EventSpec &event, bool is_logged) {
    return fmt::format("| `{}` | {} | {} | {} |\n", event.name,
                       event.kind == EventSpec::message ? "" : "yes", is_logged ? "yes" : "",
                       event.meaning);
}

std::string reference_row(const FieldSpec &field) {
    static constexpr std::string_view types[] = {"number", "flag", "text", "list or object"};
    return fmt::format("| {} | {} | {}{} | {} | {} | {} |\n",
                       field.type == FieldType::structure ? "" : as_code(field.name),
                       types[static_cast<size_t>(field.type)], as_code(field.eve_name),
                       field.is_logged_beside ? ", at the top" : "",
                       field.is_in_flow_record ? "yes" : "", buffers_of(field), field.meaning);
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

const FieldSpec *Schema::find_buffer(std::string_view keyword, Dialect dialect) const {
    for (const FieldSpec &field : fields)
        for (const RuleKeyword &buffer : field.buffers)
            if (buffer.is(keyword, dialect))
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
    if (!tests.empty())
        text += "\n| Rule keyword | Example | Meaning |\n|---|---|---|\n";
    for (const TestSpec &test : tests)
        text += fmt::format("| {} | `{}{}{};` | {} |\n", text_of(test.keyword),
                            test.keyword.names.front(), test.example.empty() ? "" : ":",
                            test.example, test.meaning);
    return text;
}

} // namespace weir::engine
