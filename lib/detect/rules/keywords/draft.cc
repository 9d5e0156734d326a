#include "detect/rules/keywords/draft.hh"

#include <algorithm>

#include "detect/rules/keywords/lowering.hh"
#include "detect/rules/keywords/routes.hh"
#include "detect/rules/keywords/snort3_payload.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

bool mentions_any(std::string_view keyword, std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
        return keyword.find(word) != std::string_view::npos;
    });
}

/// A URI or a host name is short and seldom the same, whereas a method is in every request.
uint8_t selectivity_of(std::string_view keyword) {
    if (mentions_any(keyword, {"method", "stat_", "proto", "version", "header_names", "accept",
                               "connection", "content_"}))
        return 0;
    return mentions_any(keyword, {"uri", "host", "query", "sni"}) ? 2 : 1;
}

} // namespace

BufferChoice RuleDraft::field_named(std::string_view keyword) {
    const ProtocolUses *uses = find_protocol_keyword(keyword, dialect);
    if (!uses || !uses->front().field)
        reject("{} has no buffer {}", title_of(dialect), quote(keyword));
    require(*uses);
    NamedBuffer named;
    named.keyword = uses->front().keyword->names.front();
    for (const ProtocolUse &use : *uses)
        named.fields[use.protocol] = use.field;
    return {Buffer::raw, std::move(named)};
}

void RuleDraft::require(const ProtocolUses &uses) {
    std::array<EventNumbers, max_protocols> shared{};
    bool has_any = false;
    for (const ProtocolUse &use : uses) {
        const EventNumbers so_far =
            needs.first_keyword.empty() ? EventNumbers::all() : needs.events[use.protocol];
        shared[use.protocol] = so_far & use.keyword->events;
        has_any |= !shared[use.protocol].empty();
    }
    if (!has_any)
        reject("no message has both this and what the rule reads before it, beginning with {}",
               quote(needs.first_keyword));
    needs.events = shared;
    if (needs.first_keyword.empty())
        needs.first_keyword = uses.front().keyword->names.front();
}

void RuleDraft::check_selection_is_used() const {
    if (!_is_selection_used && _selected.named)
        reject("no option reads the buffer {}", quote(_selected.named->keyword));
}

void RuleDraft::select(BufferChoice choice) {
    check_selection_is_used();
    _selected = std::move(choice);
    _is_selection_used = false;
    ++_selections;
}

void RuleDraft::select_and_rewind(BufferChoice choice) {
    select(std::move(choice));
    if (!is_suricata())
        add(Rewind{});
}

void RuleDraft::transform(Transform transform) {
    if (!_selected.named && !is_body(_selected.stream))
        reject("needs a sticky buffer before it");
    if (!_selected.named)
        _selected.named = NamedBuffer{NamedBuffer::Origin::body, "body"};
    auto transforms = std::make_shared<Transforms>(*_selected.named->transforms);
    constexpr size_t max_transforms = 16;
    if (transforms->size() == max_transforms)
        reject("a buffer has more than {} transforms", max_transforms);
    transforms->push_back(std::move(transform));
    _selected.named->transforms = std::move(transforms);
}

void RuleDraft::place(Step &step, const BufferChoice &choice) {
    needs.request_body |= choice.stream == Buffer::client_body;
    needs.file |= choice.stream == Buffer::sent_file || choice.stream == Buffer::file;
    step.buffer = choice.stream;
    if (!choice.named)
        return;
    const NamedBuffer &named = *choice.named;
    step.buffer = context.set.buffers.number_of(named, dialect);
    if (named.origin == NamedBuffer::Origin::body) {
        if (rule.body_transforms.value_or(step.buffer) != step.buffer)
            reject("the rule transforms or hashes its body in two ways");
        rule.body_transforms = std::exchange(step.buffer, Buffer::transformed);
    }
    needs.file_facts |= named.origin == NamedBuffer::Origin::file_name;
    rule.per_packet |= named.origin == NamedBuffer::Origin::packet;
    step.selectivity = selectivity_of(named.keyword);
    step.is_in_request_line = named.keyword.substr(0, 4) == "http" &&
                              mentions_any(named.keyword, {"uri", "method", "request_line"});
    step.value_group = named.is_list() ? _selections : 0;
}

void RuleDraft::name_buffer(Step &step, const BufferChoice &choice) {
    const Buffer before = step.buffer;
    place(step, choice);
    if (std::exchange(step.names_buffer, step.buffer != Buffer::raw) && step.buffer != before)
        reject("a pattern cannot be sought in two buffers");
}

Step &RuleDraft::add_in(const BufferChoice &choice, Test test) {
    if (rule.steps.size() == max_steps)
        reject("the rule has more than {} payload options", max_steps);
    Step &step = rule.steps.emplace_back(Step{std::move(test)});
    step.reads_empty = is_suricata();
    place(step, choice);
    return step;
}

Step &RuleDraft::add(Test test, bool relative) {
    Step &step = add_in(_selected, std::move(test));
    step.relative = relative;
    _is_selection_used = true;
    // In Suricata, a relative option that cannot name a buffer reads that of the latest match.
    if (!is_suricata() || !relative || step.content() || step.regex() || step.buffer != Buffer::raw)
        return step;
    const auto latest = std::find_if(rule.steps.rbegin() + 1, rule.steps.rend(),
                                     [](const Step &one) { return one.content() || one.regex(); });
    if (latest != rule.steps.rend() && latest->names_buffer)
        step.buffer = latest->buffer;
    return step;
}

Step &RuleDraft::last_content() {
    const auto found = std::find_if(rule.steps.rbegin(), rule.steps.rend(),
                                    [](const Step &step) { return step.content(); });
    if (found == rule.steps.rend())
        reject("needs a content before it");
    return *found;
}

Operand RuleDraft::operand(std::string_view text, int64_t low, int64_t high, bool like_c) const {
    const auto found = std::find(_variables.begin(), _variables.end(), text);
    if (found != _variables.end())
        return {0, found - _variables.begin()};
    const bool is_hex = dialect != Dialect::snort2 && text.find_first_of("xX") != text.npos;
    return {like_c || is_hex ? integer(text, low, high) : decimal(text, low, high), {}};
}

uint8_t RuleDraft::declare(std::string_view name) {
    if (name.empty() || !std::isalpha(static_cast<unsigned char>(name[0])))
        reject("{} is not a name for a variable", quote(name));
    const auto found = std::find(_variables.begin(), _variables.end(), name);
    if (found != _variables.end())
        return found - _variables.begin();
    if (_variables.size() == max_variables)
        reject("the rule has more than {} variables", max_variables);
    _variables.emplace_back(name);
    return _variables.size() - 1;
}

void RuleDraft::finish() {
    if (rule.signature.id == 0)
        reject("it has no sid");
    check_selection_is_used();
    rule.signature.severity = priority.value_or(rule.signature.severity);
    if (dialect == Dialect::snort3)
        move_payload_to_body(*this);
    lower_steps(*this);
    choose_routes(*this);
    // In Suricata, a blocking rule with `noalert` still blocks.
    if (is_suricata() && is_blocking(rule.action) && std::exchange(rule.silent, false))
        rule.is_quiet = true;
    if (is_suricata() && rule.action == Action::pass)
        rule.silent = false;
}

} // namespace weir::detect::rules
