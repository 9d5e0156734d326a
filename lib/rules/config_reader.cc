// Reads a rule file or a snort.conf, with the files that it includes.
#include <filesystem>
#include <set>

#include "rules/flowbits.hh"
#include "rules/rule_parser.hh"
#include "rules/rule_set.hh"
#include "rules/settings.hh"
#include "rules/syntax.hh"

namespace weir::rules {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_include_depth = 32;
constexpr size_t max_rules = 1 << 20;

constexpr std::string_view other_directives[] = {
    "attribute_table",     "config", "dynamicdetection", "dynamicengine", "dynamicoutput",
    "dynamicpreprocessor", "file",   "output",           "preprocessor",  "sidechannel"};

/// A generator and a signature. In a filter, 0 stands for all.
using Identity = std::pair<uint32_t, uint32_t>;

std::string_view without_comment(std::string_view text) {
    return trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

class ConfigReader {
  public:
    void read_file(const fs::path &path) {
        const std::string text = read_text_file(path);
        std::error_code unnamed; // as a pipe is
        if (!_seen.insert(fs::canonical(path, unnamed)).second && !unnamed)
            return;
        _set.files.push_back(path);
        _open.push_back(path);
        read_text(text, path);
        _open.pop_back();
    }

    void read_text(std::string_view text, const std::string &name) {
        std::string joined;
        Place place{name};
        for_each_line(text, name, [&](std::string_view line, size_t number) {
            if (joined.empty())
                place.line = number;
            joined += line;
            if (line.back() == '\\')
                joined.pop_back(); // with no blank in its place, since it may be inside a string
            else
                read_line(std::exchange(joined, {}), place);
        });
        if (!trimmed(joined).empty())
            read_line(joined, place);
    }

    RuleSet finish(BitNumbers bit_numbers) {
        if (!_understood && !_set.refused.empty())
            throw std::runtime_error(_set.refused.front().text());
        _set.rules.reserve(_rules.size());
        for (ParsedRule &parsed : _rules)
            if (parsed.refusal.empty())
                apply_filters(_set.rules.emplace_back(std::move(parsed.rule)));
        _set.bit_numbers = std::move(bit_numbers);
        link_flowbits(_set, std::move(_lost_changes));
        return std::move(_set);
    }

  private:
    void read_line(std::string_view line, const Place &place) {
        const std::string word = lower_case(take_word(line));
        if (const auto action = _definitions.actions.find(word);
            action != _definitions.actions.end())
            return read_rule(action->second, line, place);
        if (word == "include")
            return include(without_comment(line), place);
        try {
            read_directive(word, without_comment(line), place);
            _understood = true;
        } catch (const std::invalid_argument &error) {
            const bool is_rule = line.find("sid:") != std::string_view::npos;
            _set.refused.push_back({place, 0, quote(word) + ": " + error.what(), is_rule, {}});
        }
    }

    void read_directive(const std::string &word, std::string_view rest, const Place &place) {
        const auto [subject, arguments] = cut(rest, ':');
        if (!_rule_type.empty() || word == "ruletype") {
            read_rule_type(word, rest);
        } else if (word == "var" || word == "ipvar" || word == "portvar") {
            const std::string_view name = take_word(rest);
            _definitions.define(name, rest);
        } else if (word == "config" && lower_case(subject) == "classification") {
            const std::vector<std::string_view> parts = split(arguments, ',');
            if (parts.size() != 3)
                reject("a classification has a name, a description and a priority");
            _definitions.classes[lower_case(parts[0])] = {
                std::string(parts[1]), static_cast<uint32_t>(decimal(parts[2], 0, UINT32_MAX))};
        } else if (word == "event_filter" || word == "threshold" || word == "suppress") {
            read_filter(word, Settings(rest));
        } else if (std::count(std::begin(other_directives), std::end(other_directives), word)) {
            std::string_view name = subject;
            _set.passed_over.push_back(
                {place, word + " " + std::string(take_word(name)), std::string(arguments)});
        } else {
            reject("this action or directive is not supported");
        }
    }

    /// `ruletype NAME { type ACTION ... }` over several lines. Its outputs are Snort's business.
    void read_rule_type(const std::string &word, std::string_view rest) {
        if (word == "ruletype") {
            _rule_type = lower_case(take_word(rest));
        } else if (word == "}") {
            _rule_type.clear();
        } else if (word == "type") {
            const auto action = _definitions.actions.find(lower_case(rest));
            if (action == _definitions.actions.end())
                reject("{} is not supported", quote(rest));
            _definitions.actions[_rule_type] = action->second;
        } else if (word != "{" && word != "output") {
            _rule_type.clear();
            reject("the ruletype before it lacks its '}}'");
        }
    }

    void read_filter(const std::string &word, Settings settings) {
        const Identity identity{decimal(settings.take("gen_id"), 0, UINT32_MAX),
                                decimal(settings.take("sig_id"), 0, UINT32_MAX)};
        if (word != "suppress") {
            _event_filters[identity] = settings.take_rate(true);
            return;
        }
        const bool everywhere = settings.empty();
        const Suppression suppression{everywhere || settings.take_tracking(),
                                      _definitions.hosts(everywhere ? "any" : settings.take("ip"))};
        settings.finish();
        _suppressions.emplace(identity, suppression);
    }

    /// The most particular `event_filter` holds, and every suppression.
    void apply_filters(Rule &rule) const {
        const Signature &signature = rule.signature;
        const Identity own{signature.gid, signature.id};
        for (const Identity &identity : {own, Identity{signature.gid, 0}, Identity{0, 0}}) {
            const auto filter = _event_filters.find(identity);
            if (filter != _event_filters.end() && (identity == own || !rule.event_filter))
                rule.event_filter = filter->second;
            for (auto [at, end] = _suppressions.equal_range(identity); at != end; ++at)
                rule.suppressions.push_back(at->second);
        }
    }

    void include(std::string_view name, const Place &place) {
        try {
            if (_open.empty() || _open.size() == max_include_depth)
                reject("includes go at most {} deep", _open.empty() ? 0 : max_include_depth);
            const fs::path relative = message_text(_definitions.expand(name));
            fs::path path;
            std::error_code missing;
            // Snort looks in the working directory and beside its first file.
            for (const fs::path &folder : {_open.back().parent_path(), _open.front().parent_path(),
                                           fs::path(), _open.back().parent_path()})
                if (path = folder / relative; fs::exists(path, missing))
                    break;
            _understood = true;
            read_file(path);
        } catch (const std::system_error &error) {
            throw std::runtime_error(
                fmt::format("{}:{}: {}", place.file, place.line, printable(error.what())));
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(
                fmt::format("{}:{}: {}", place.file, place.line, error.what()));
        }
    }

    void read_rule(Action action, std::string_view text, const Place &place) {
        _understood = true;
        if (text.substr(0, 1) == "(" && text.find("gid") != std::string_view::npos) {
            _set.passed_over.push_back({place, "a decoder's or preprocessor's alert", {}});
            return;
        }
        if (++_count > max_rules)
            throw std::runtime_error(fmt::format("{}: more than {} rules", place.file, max_rules));

        ParsedRule parsed = parse_rule(action, text, _definitions);
        Rule &rule = parsed.rule;
        rule.place = place;
        if (!parsed.refusal.empty()) {
            _set.refused.push_back({place, rule.signature.id, parsed.refusal, true,
                                    parsed.has_header ? std::optional(rule.header) : std::nullopt});
            note_changes(rule, _lost_changes);
        }
        add(std::move(parsed));
    }

    /// Of two rules with one identity, Snort keeps the higher revision, or else the later. So one
    /// that is refused still displaces the other.
    void add(ParsedRule parsed) {
        const Rule &rule = parsed.rule;
        const auto [known, is_new] =
            _numbers.try_emplace({rule.signature.gid, rule.signature.id}, _rules.size());
        if (is_new) {
            _rules.push_back(std::move(parsed));
            return;
        }
        const Rule &kept = _rules[known->second].rule;
        if (rule.signature.rev >= kept.signature.rev)
            std::swap(parsed, _rules[known->second]);
        _set.passed_over.push_back({rule.place,
                                    fmt::format("sid {}, which {}:{} replaces", rule.signature.id,
                                                kept.place.file, kept.place.line),
                                    {}});
    }

    RuleSet _set;
    Definitions _definitions;
    std::vector<fs::path> _open;
    std::set<fs::path> _seen;
    std::vector<ParsedRule> _rules;
    std::map<Identity, size_t> _numbers; ///< places in `_rules`
    size_t _count = 0;                   ///< of all rules that were read
    std::map<Identity, Rate> _event_filters;
    std::multimap<Identity, Suppression> _suppressions;
    ChangedBits _lost_changes;
    std::string _rule_type; ///< whose block is being read
    bool _understood = false;
};

} // namespace

RuleSet read_rules(const std::string &path, BitNumbers bit_numbers) {
    ConfigReader reader;
    // A bare rule file often lies beside the descriptions of its classes.
    const fs::path classes = fs::path(path).replace_filename("classification.config");
    if (std::error_code missing;
        fs::path(path).extension() == ".rules" && fs::is_regular_file(classes, missing))
        reader.read_file(classes);
    reader.read_file(path);
    return reader.finish(std::move(bit_numbers));
}

RuleSet parse_rules(std::string_view text, const std::string &name) {
    ConfigReader reader;
    reader.read_text(text, name);
    return reader.finish({});
}

} // namespace weir::rules
