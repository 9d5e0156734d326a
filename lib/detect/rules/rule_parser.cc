#include "detect/rules/rule_parser.hh"

#include <algorithm>

#include "detect/rules/option_syntax.hh"
#include "detect/rules/rule_header.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

class RuleParser {
  public:
    RuleParser(ParsedRule &parsed, ReadingContext &context)
        : _parsed(parsed), _draft(parsed.rule, context) {}

    // Parsing continues after an error, because the report needs the rule's sid, and other rules
    // depend on its flowbits.
    void read(std::string_view text) {
        const size_t bracket = find_options(text);
        attempt("header", [&] {
            read_header(_draft, text.substr(0, bracket));
            _parsed.has_header = true;
        });
        text = trimmed(text.substr(std::min(bracket + 1, text.size())));
        while (!text.empty() && text.front() != ')')
            read_options(take_option(text, _draft.dialect));
        attempt("rule", [&] { finish(text); });
        _parsed.unmet_requirement = _draft.unmet_requirement;
    }

  private:
    template <typename Read>
    void attempt(std::string_view what, Read &&read) {
        try {
            read();
        } catch (const std::invalid_argument &error) {
            if (_parsed.refusal.empty())
                _parsed.refusal = printable(what.substr(0, 40)) + ": " + error.what();
        }
    }

    /// Reads the text between two semicolons. It is one option, unless a semicolon is missing.
    void read_options(std::string_view text) {
        while (!trimmed(text).empty()) {
            std::string_view option = text.substr(0, find_swallowed_option(text));
            // Suricata's metadata may be written as `key:value`, even if an option has that name.
            if (_draft.is_suricata() && cut(option, ':').first == "metadata" &&
                option.back() == ',')
                option = text;
            text.remove_prefix(option.size());
            const auto parts = cut(option, ':');
            const std::string name = lower_case(parts.first);
            attempt(name, [&] { check_typing(name, option, text); });
            // Only the first reason is reported, and finding that of an unknown option is costly.
            if (_parsed.refusal.empty() || dialects_of(name).has(_draft.dialect))
                attempt(name, [&] { read_option(_draft, {name, parts.second}); });
        }
    }

    void check_typing(std::string_view name, std::string_view option, std::string_view swallowed) {
        const std::string outside = outside_strings(option);
        const bool is_free_text = name == "reference" || name == "metadata";
        const bool has_open_string = std::count(outside.begin(), outside.end(), '"') % 2 != 0;
        // A string may be open because a curly quote was meant to close it.
        if (!is_free_text)
            reject_look_alikes(has_open_string ? option : outside);
        // Published rules have references that run together, which loses nothing that is applied.
        if (const std::string_view next = cut(swallowed, ':').first;
            !next.empty() && !(name == "reference" && next == name))
            reject("a ';' is missing before {}", quote(next));
        if (name == "msg" || is_free_text) {
            // An open string may hold whole options.
            if (has_open_string)
                reject("a '\"' is not closed; write one in a string as '\\\"', and a ';' as '\\;'");
        } else if (const std::optional<std::string> oddity = find_look_alike(option)) {
            _parsed.warning = fmt::format("{}: {}", printable(name), *oddity);
        }
    }

    void finish(std::string_view rest) {
        reject_look_alikes(rest.substr(0, rest.find('#')));
        if (!skip_prefix(rest, ")") || (!rest.empty() && trimmed(rest).substr(0, 1) != "#"))
            reject("its options do not end with ')'");
        if (_parsed.refusal.empty())
            _draft.finish();
    }

    ParsedRule &_parsed;
    RuleDraft _draft;
};

} // namespace

ParsedRule parse_rule(Action action, std::string_view text, ReadingContext &context) {
    ParsedRule parsed;
    parsed.rule.action = action;
    RuleParser(parsed, context).read(text);
    if (!parsed.refusal.empty()) {
        const std::optional<Action> joined = find_joined_rule(text, context.definitions);
        parsed.hides_blocking_rule = joined && is_blocking(*joined);
        if (joined)
            parsed.refusal = "rule: it runs on into another; each rule needs a line of its own";
    }
    return parsed;
}

std::optional<Action> find_joined_rule(std::string_view text, const Definitions &definitions) {
    constexpr size_t words_to_arrow = 4; // the action, the protocol, an address and a port
    std::vector<std::string_view> words;
    while (!text.empty())
        words.push_back(take_word(text));
    std::optional<Action> strongest;
    for (size_t arrow = words_to_arrow; arrow < words.size(); ++arrow) {
        if (words[arrow] != "->" && words[arrow] != "<>")
            continue;
        const std::string_view word = words[arrow - words_to_arrow];
        const auto action =
            definitions.actions.find(lower_case(word.substr(word.find_last_of(");") + 1)));
        if (action != definitions.actions.end() && (!strongest || is_blocking(action->second)))
            strongest = action->second;
    }
    return strongest;
}

} // namespace weir::detect::rules
