// The keywords that describe a rule and its alert, and say whether it is used.
#include <algorithm>
#include <array>

#include "detect/rules/keywords/draft.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Version = std::array<int64_t, 3>;

/// The release of Suricata whose language Weir reads, and its features that Weir has.
constexpr Version suricata_version = {7, 0, 10};
constexpr std::string_view suricata_features[] = {"ja3", "ja4", "output::file-store"};

template <uint32_t Signature::*Number, int64_t Lowest>
void read_label_number(RuleDraft &draft, const Option &option) {
    std::string_view text = option.value;
    if (draft.is_suricata() && text.substr(0, 1) == "\"")
        text = unquoted(text);
    draft.rule.signature.*Number = decimal(text, Lowest, UINT32_MAX);
}

void read_msg(RuleDraft &draft, const Option &option) {
    draft.rule.signature.message = message_text(option.value);
}

void read_priority(RuleDraft &draft, const Option &option) {
    draft.priority = decimal(option.value, 0, UINT32_MAX);
}

void read_classtype(RuleDraft &draft, const Option &option) {
    Signature &signature = draft.rule.signature;
    const auto &classes = draft.context.definitions.classes;
    const auto found = classes.find(lower_case(option.value));
    const bool known = found != classes.end();
    signature.category = known ? found->second.description : std::string(option.value);
    signature.severity = known ? found->second.priority : signature.severity;
}

void read_metadata(RuleDraft &draft, const Option &option) {
    for (std::string_view item : split(option.value, ',')) {
        const std::string_view key = take_word(item);
        if (!draft.is_suricata() &&
            (key == "soid" || key == "rule-type" || (key == "engine" && item == "shared")))
            reject("the rule stands for code in Snort or in a shared object");
        if (!item.empty())
            draft.rule.signature.metadata.emplace_back(key, item);
    }
}

void read_target(RuleDraft &draft, const Option &option) {
    const bool is_source = option.value == "src_ip";
    if (!is_source && option.value != (draft.is_suricata() ? "dest_ip" : "dst_ip"))
        reject("{} is neither src_ip nor {}", quote(option.value),
               draft.is_suricata() ? "dest_ip" : "dst_ip");
    draft.rule.signature.target =
        is_source ? Signature::Target::source : Signature::Target::destination;
}

void read_enable(RuleDraft &draft, const Option &option) {
    if (option.value == "no")
        draft.unmet_requirement = "is not enabled";
    else if (!option.value.empty() && option.value != "yes" && option.value != "inherit")
        reject("{} is not yes, no or inherit", quote(option.value));
}

/// Removes a comparison such as `>= 7.0.3` from the text, and says whether it holds.
bool take_version_test(std::string_view &text) {
    const size_t digits = std::min(text.find_first_of("0123456789"), text.size());
    const size_t end = std::min(text.find_first_not_of("0123456789.", digits), text.size());
    const std::string_view sign = trimmed(text.substr(0, digits));
    const std::vector<std::string_view> parts = split(text.substr(digits, end - digits), '.');
    if (parts.empty() || parts.size() > Version().size() ||
        (sign != "<" && sign != "<=" && sign != ">" && sign != ">="))
        reject("{} is not a comparison such as '>= 7.0.3'", quote(text));
    Version version{};
    std::transform(parts.begin(), parts.end(), version.begin(),
                   [](std::string_view part) { return decimal(part, 0, UINT8_MAX); });
    text = trimmed(text.substr(end));
    return suricata_version == version ? sign.back() == '='
                                       : (suricata_version < version) == (sign[0] == '<');
}

bool is_version_met(std::string_view expression) {
    bool is_met = false;
    for (std::string_view tests : split(expression, '|')) {
        bool all_hold = true;
        while (!tests.empty())
            all_hold &= take_version_test(tests);
        is_met |= all_hold;
    }
    return is_met;
}

void read_requires(RuleDraft &draft, const Option &option) {
    for (const std::string_view requirement : split(option.value, ',')) {
        std::string_view rest = requirement;
        const bool is_met = skip_prefix(rest, "version")
                                ? is_version_met(rest)
                                : skip_prefix(rest, "feature") &&
                                      std::count(std::begin(suricata_features),
                                                 std::end(suricata_features), trimmed(rest)) != 0;
        if (!is_met)
            draft.unmet_requirement = "requires " + quote(requirement);
    }
}

void ignore_option(RuleDraft &, const Option &) {}

} // namespace

std::vector<Keyword> label_keywords() {
    return {{"msg", in_all, Argument::needed, read_msg},
            {"sid", in_all, Argument::needed, read_label_number<&Signature::id, 1>},
            {"gid", in_all, Argument::needed, read_label_number<&Signature::gid, 0>},
            {"rev", in_all, Argument::needed, read_label_number<&Signature::rev, 0>},
            {"priority", in_all, Argument::needed, read_priority},
            {"classtype", in_all, Argument::needed, read_classtype},
            {"metadata", in_all, Argument::needed, read_metadata},
            {"target", not_in_snort2, Argument::needed, read_target},
            {"reference", in_all, Argument::needed, ignore_option},
            {"rem", in_snort3, Argument::needed, ignore_option},
            {"prefilter", in_suricata, Argument::none, ignore_option},
            {"enable", in_snort3, Argument::needed, read_enable},
            {"requires", in_suricata, Argument::needed, read_requires}};
}

} // namespace weir::detect::rules
