// Reads rule files or a snort.conf, with the files that they include.
#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "detect/rules/dialect_survey.hh"
#include "detect/rules/option_syntax.hh"
#include "detect/rules/rule_files.hh"
#include "detect/rules/rule_lines.hh"
#include "detect/rules/rule_list.hh"
#include "detect/rules/rule_parser.hh"
#include "detect/rules/rule_set.hh"
#include "detect/rules/settings.hh"
#include "detect/rules/syntax.hh"
#include "base/spelling.hh"

namespace weir::detect::rules {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_include_depth = 32;
constexpr size_t max_rules = 1 << 20;

constexpr std::string_view other_directives[] = {
    "attribute_table",     "config", "dynamicdetection", "dynamicengine", "dynamicoutput",
    "dynamicpreprocessor", "file",   "output",           "preprocessor",  "sidechannel"};

/// The directives that this reader handles itself, apart from rule actions and `config`.
constexpr std::string_view own_directives[] = {"event_filter", "include",  "ipvar",
                                               "portvar",      "ruletype", "suppress",
                                               "threshold",    "type",     "var"};

template <typename List>
bool is_among(const List &list, std::string_view word) {
    return std::find(std::begin(list), std::end(list), word) != std::end(list);
}

std::string_view without_comment(std::string_view text) {
    return trimmed(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

/// The path that an `include` names. Files from Windows have backslashes between folders.
fs::path included_path(std::string_view name) {
    std::string path;
    for (size_t at = 0; at < name.size(); ++at)
        if (name[at] != '"' && name.substr(at, 2) != "\\ ")
            path += name[at] == '\\' ? '/' : name[at];
    return path;
}

/// What the survey has read, since a pipe can be read only once.
using UnpackedFiles = std::map<fs::path, Unpacked>;

class ConfigReader {
  public:
    /// With a `survey`, rules are only shown to that.
    ConfigReader(Dialect dialect, const ReadOptions &options, UnpackedFiles &unpacked,
                 DialectSurvey *survey = nullptr)
        : _definitions(dialect), _context{_set, _definitions, options.earlier}, _unpacked(unpacked),
          _survey(survey) {
        _set.dialect = dialect;
        _definitions.known_http_ports = options.http_ports;
        if (options.earlier) {
            _set.bit_numbers = options.earlier->bit_numbers;
            _set.buffers = options.earlier->buffers;
        }
        try {
            if (!options.home_net.empty())
                _definitions.fix_home_net(options.home_net);
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(fmt::format("HOME_NET: {}", cut(error.what(), ';').first));
        }
    }

    /// Reads a file, a folder, or all that a glob matches.
    void read_name(const fs::path &name) {
        if (names_something(name)) // otherwise it is a member of an archive, or a mistake
            _set.files.push_back(name);
        for (const fs::path &path : expand_glob(name)) {
            std::error_code missing;
            // A bare rule file often lies beside the descriptions of its classes.
            const fs::path classes = fs::path(path).replace_filename("classification.config");
            if (_open.empty() && is_rule_file(path) && fs::is_regular_file(classes, missing))
                read_file(classes);
            if (fs::is_directory(path, missing))
                read_selection(list_folder(path));
            else
                read_file(path);
        }
    }

    void read_text(std::string_view text, const std::string &name) {
        const auto is_action = [&](std::string_view word) {
            return _definitions.actions.count(lower_case(word)) != 0;
        };
        for_each_statement(text, name, _set.dialect, is_action, [&](const Statement &statement) {
            _has_several_lines = statement.has_several_lines;
            read_line(statement.text, {name, statement.line});
        });
    }

    RuleSet finish() {
        if (!_understood && !_set.refused.empty())
            throw std::runtime_error(_set.refused.front().text());
        _rules.finish();
        for (Rule &rule : _set.rules)
            apply_filters(rule);
        const std::vector<Warning> of_variables = _definitions.warnings();
        _set.warnings.insert(_set.warnings.begin(), of_variables.begin(), of_variables.end());
        return std::move(_set);
    }

  private:
    void read_selection(const Selection &selection) {
        for (const fs::path &path : selection.wanted)
            read_file(path);
        for (const fs::path &path : selection.left_out)
            if (_seen.count(identity_of(path)) == 0)
                _set.warnings.push_back({{path},
                                         "it is not read; of a folder or an archive, only "
                                         "the files named *.rules are"});
    }

    /// The key under which a file is marked as read, so that it is read once even under several
    /// names. A pipe or an archive member has no canonical path, so its normalised path is used.
    static fs::path identity_of(const fs::path &path) {
        std::error_code unnamed;
        const fs::path canonical = fs::canonical(path, unnamed);
        return unnamed ? path.lexically_normal() : canonical;
    }

    void read_file(const fs::path &path) {
        if (!_seen.insert(identity_of(path)).second)
            return;
        if (const auto member = _members.extract(path.lexically_normal()))
            return read_open_file(member.mapped(), path);
        auto surveyed = _unpacked.extract(path);
        Unpacked unpacked = surveyed ? std::move(surveyed.mapped()) : unpack(path);
        if (_survey)
            _unpacked[path] = unpacked;
        _set.files.push_back(path);
        if (const auto whole = unpacked.texts.extract(path))
            return read_open_file(whole.mapped(), path);
        _members.merge(unpacked.texts);
        read_selection(unpacked.selection);
    }

    void read_open_file(std::string_view text, const fs::path &path) {
        _open.push_back(path);
        read_text(text, path);
        _open.pop_back();
    }

    void read_line(std::string_view line, const Place &place) {
        _definitions.enter(place);
        const std::string word = lower_case(take_word(line));
        if (const auto action = _definitions.actions.find(word);
            action != _definitions.actions.end())
            return read_rule(action->second, line, place);
        const std::string_view rest = without_comment(line);
        if (word == "include")
            return include(rest, place);
        const std::optional<Action> joined = find_joined_rule(rest, _definitions);
        try {
            if (joined)
                reject("it runs on into a rule, which needs a line of its own");
            read_directive(word, rest, place);
            _understood = true;
        } catch (const std::invalid_argument &error) {
            const std::string reason =
                find_look_alike(word + " " + outside_strings(rest)).value_or(error.what());
            const bool is_rule = line.find("sid:") != std::string_view::npos;
            _set.refused.push_back({place, 0, quote(word) + ": " + reason, is_rule, std::nullopt,
                                    (joined && is_blocking(*joined)) || may_block(word, rest)});
        }
    }

    /// The action or directive that an unknown first word most resembles; empty if none is close.
    std::string_view meant_word(std::string_view word) const {
        constexpr size_t most_actions = 100;
        std::vector<std::string_view> words;
        for (const auto &[name, action] : _definitions.actions)
            if (words.size() < most_actions)
                words.push_back(name);
        words.insert(words.end(), std::begin(own_directives), std::end(own_directives));
        words.insert(words.end(), std::begin(other_directives), std::end(other_directives));
        return nearest(word, words);
    }

    /// Whether a refused line may have been meant to block. One that is not understood at all may be
    /// a rule with a garbled action, or an `include` of such rules.
    bool may_block(const std::string &word, std::string_view rest) const {
        if (word == "rate_filter")
            return rest.find("drop") != std::string_view::npos ||
                   rest.find("reject") != std::string_view::npos;
        if (is_among(own_directives, word) || is_among(other_directives, word) ||
            word == "activate" || word == "dynamic")
            return false;
        const auto action = _definitions.actions.find(std::string(meant_word(word)));
        return action == _definitions.actions.end() || is_blocking(action->second);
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
        } else if (is_among(other_directives, word)) {
            if (_survey && word == "preprocessor")
                _survey->note_snort_conf();
            _definitions.mention(rest);
            std::string_view name = subject;
            _set.passed_over.push_back(
                {place, word + " " + std::string(take_word(name)), std::string(arguments)});
        } else {
            const std::string_view meant = meant_word(word);
            reject("this action or directive is not supported{}",
                   meant.empty() ? "" : "; did you mean " + quote(meant) + "?");
        }
    }

    /// Reads one line of a `ruletype NAME { type ACTION ... }` block. Its `output` lines are
    /// ignored.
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
            _event_filters[identity] = settings.take_rate(true, _set.dialect);
            return;
        }
        const bool everywhere = settings.empty();
        const Suppression suppression{everywhere ? Track::source
                                                 : settings.take_track({Track::either}),
                                      _definitions.hosts(everywhere ? "any" : settings.take("ip"))};
        settings.finish();
        _suppressions.emplace(identity, suppression);
    }

    /// Gives the rule the most specific `event_filter` that covers it, and every suppression that
    /// does.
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
            if (name.empty())
                reject("'include' needs the name of a file");
            _understood = true;
            read_name(find_included(included_path(_definitions.expand(name))));
        } catch (const UnreadableFile &error) {
            throw std::runtime_error(fmt::format("{}: {}", text_of(place), error.what()));
        } catch (const std::invalid_argument &error) {
            throw std::runtime_error(fmt::format("{}: {}", text_of(place), error.what()));
        }
    }

    /// Looks beside the including file, then beside the first file, and then in the working
    /// directory. The last two are where Snort looks.
    fs::path find_included(const fs::path &relative) const {
        const fs::path beside = _open.back().parent_path();
        for (const fs::path &folder : {beside, _open.front().parent_path(), fs::path()})
            if (const fs::path path = folder / relative;
                names_something(path) || _members.count(path.lexically_normal()) != 0 ||
                _seen.count(identity_of(path)) != 0)
                return path;
        reject_look_alikes(relative.native());
        return beside / relative;
    }

    void read_rule(Action action, std::string_view text, const Place &place) {
        _understood = true;
        if (text.substr(0, 1) == "(" && text.find("gid") != std::string_view::npos)
            return note_decoder_rule(action, place);
        if (_survey)
            return _survey->note(text, _has_several_lines);
        if (++_count > max_rules)
            throw std::runtime_error(
                fmt::format("{}: more than {} rules", printable(place.file), max_rules));

        if (!_open.empty())
            _context.folder = _open.back().parent_path();
        ParsedRule parsed = parse_rule(action, text, _context);
        if (!parsed.unmet_requirement.empty())
            return _set.passed_over.push_back(
                {place,
                 fmt::format("sid {}, which {}", parsed.rule.signature.id,
                             parsed.unmet_requirement),
                 {}});
        parsed.rule.place = place;
        if (parsed.refusal.empty() && !parsed.warning.empty())
            _set.warnings.push_back(
                {place, fmt::format("sid {}: {}", parsed.rule.signature.id, parsed.warning)});
        _rules.add(std::move(parsed), text);
    }

    /// Handles a rule without a header. Such a rule sets the action for an alert of Snort's own
    /// decoder or preprocessors, which Weir does not have.
    void note_decoder_rule(Action action, const Place &place) {
        if (is_blocking(action))
            _set.refused.push_back({place, 0,
                                    "rule: it blocks on a decoder's or preprocessor's alert", true,
                                    std::nullopt, true});
        else
            _set.passed_over.push_back({place, "a decoder's or preprocessor's alert", {}});
    }

    RuleSet _set;
    Definitions _definitions;
    ReadingContext _context;
    UnpackedFiles &_unpacked;
    DialectSurvey *_survey;
    bool _has_several_lines = false; ///< of the statement that is being read
    RuleList _rules{_set};
    std::vector<fs::path> _open;
    std::set<fs::path> _seen;
    /// The texts of archive members that have not been read yet.
    std::map<fs::path, std::string> _members;
    size_t _count = 0; ///< of all rules that were read
    std::map<Identity, Rate> _event_filters;
    std::multimap<Identity, Suppression> _suppressions;
    std::string _rule_type; ///< the name of the `ruletype` whose block is being read
    bool _understood = false;
};

/// `read` gives a reader its input, once for the survey and once for good.
template <typename Read>
RuleSet read_in_dialect(const ReadOptions &options, Read &&read) {
    UnpackedFiles unpacked;
    DialectSurvey survey;
    if (!options.dialect) {
        // Snort 3's way of cutting a file into rules does for the other dialects too.
        ConfigReader surveyor(Dialect::snort3, options, unpacked, &survey);
        read(surveyor);
    }
    ConfigReader reader(options.dialect.value_or(survey.result()), options, unpacked);
    read(reader);
    return reader.finish();
}

} // namespace

RuleSet read_rules(const std::string &path, const ReadOptions &options) {
    if (const std::string type = lower_case(fs::path(path).extension().native());
        type == ".yaml" || type == ".yml" || type == ".lua")
        throw std::runtime_error(
            fmt::format("{}: Weir does not read the configuration of Suricata or Snort 3; name "
                        "its rule files instead, and give HOME_NET",
                        printable(path)));
    return read_in_dialect(options, [&](ConfigReader &reader) { reader.read_name(path); });
}

RuleSet parse_rules(std::string_view text, const std::string &name, const ReadOptions &options) {
    return read_in_dialect(options, [&](ConfigReader &reader) { reader.read_text(text, name); });
}

} // namespace weir::detect::rules
