#include "detect/rules/keywords/protocol_keywords.hh"

#include <algorithm>

#include <fmt/format.h>

#include "detect/rules/keywords/draft.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// Selects a buffer of Snort 3 that has arguments, as in `http_header:field host` or `http_uri:path`.
void select_with_arguments(RuleDraft &draft, const Option &option) {
    std::string name(option.name);
    std::string header;
    for (std::string_view argument : split(option.value, ',')) {
        const std::string word = lower_case(take_word(argument));
        if (word == "field" && name.find("header") != std::string::npos)
            header = lower_case(message_text(argument));
        else if (std::string longer = fmt::format("{}:{}", name, word);
                 find_protocol_keyword(longer, draft.dialect))
            name = std::move(longer);
        // A message's head is read together with its body anyway.
        else if (word != "with_header" && word != "with_body")
            reject("{} is not supported", quote(word));
    }
    draft.select(draft.field_named(name));
    if (!header.empty())
        draft.transform({Transform::Kind::header_value, header});
    draft.add(Rewind{});
}

} // namespace

// Packages add protocols, but never remove or reorder them.
const std::map<std::string_view, std::array<ProtocolUses, std::size(all_dialects)>> &
protocol_keywords() {
    thread_local std::map<std::string_view, std::array<ProtocolUses, std::size(all_dialects)>> all;
    thread_local size_t known = 0;
    const auto add = [&](const ProtocolUse &use) {
        for (const std::string_view name : use.keyword->names)
            for (const Dialect dialect : all_dialects)
                if (use.keyword->dialects.has(dialect))
                    all[name][static_cast<size_t>(dialect)].push_back(use);
    };
    for (; known < protocols().size(); ++known) {
        const auto protocol = static_cast<uint8_t>(known);
        for (const FieldSpec &field : protocols()[known]->fields)
            for (const RuleKeyword &keyword : field.buffers)
                add({protocol, &keyword, &field, nullptr});
        for (const TestSpec &test : protocols()[known]->tests)
            add({protocol, &test.keyword, nullptr, &test});
    }
    return all;
}

const ProtocolUses *find_protocol_keyword(std::string_view name, Dialect dialect) {
    const auto found = protocol_keywords().find(name);
    if (found == protocol_keywords().end())
        return nullptr;
    const ProtocolUses &uses = found->second[static_cast<size_t>(dialect)];
    return uses.empty() ? nullptr : &uses;
}

bool read_protocol_keyword(RuleDraft &draft, const Option &option) {
    const ProtocolUses *uses = find_protocol_keyword(option.name, draft.dialect);
    if (!uses)
        return false;
    if (uses->front().test) {
        draft.require(*uses);
        for (const ProtocolUse &use : *uses)
            draft.rule.protocol_tests.push_back(
                {use.protocol, use.test->parse(option.value, draft.dialect)});
    } else if (draft.dialect == Dialect::snort3) {
        select_with_arguments(draft, option);
    } else if (option.value.empty()) {
        draft.select_and_rewind(draft.field_named(option.name));
    } else {
        reject("takes no value");
    }
    return true;
}

ProtocolSet protocols_named(std::string_view name) {
    static constexpr std::pair<std::string_view, std::string_view> other_names[] = {
        {"http", "http http2"}, {"http1", "http"},      {"ssl", "tls"},
        {"kerberos", "krb5"},   {"netbios-ssn", "smb"}, {"ftp-data", "ftp_data"}};
    const std::string_view *meant = look_up(other_names, name);
    const std::vector<std::string_view> names = split(meant ? *meant : name, ' ');
    ProtocolSet set = 0;
    for (size_t number = 0; number < protocols().size(); ++number)
        if (std::find(names.begin(), names.end(), protocols()[number]->name) != names.end())
            set |= 1U << number;
    return set;
}

} // namespace weir::detect::rules
