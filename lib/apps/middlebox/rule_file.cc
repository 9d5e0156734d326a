#include "apps/middlebox/rule_file.hh"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <optional>
#include <stdexcept>

#include "base/spelling.hh"
#include "base/text_file.hh"
#include "weir/packet.hh"

namespace weir::apps::middlebox {
namespace {

using Words = std::vector<std::string_view>;

const Words actions = {"accept", "drop", "reject"};
/// Each starts the list for one field, in their order. Protocols follow the action directly.
const Words keywords = {"proto", "from", "to", "sport", "port", "type"};
const std::map<std::string_view, uint8_t> protocols = {
    {"icmp", protocol::icmp},   {"igmp", 2},  {"tcp", protocol::tcp},
    {"udp", protocol::udp},     {"gre", 47},  {"esp", 50},
    {"icmp6", protocol::icmp6}, {"ospf", 89}, {"vrrp", 112},
    {"sctp", protocol::sctp}};

/// The words of other firewalls, each with ours.
const std::map<std::string_view, std::string_view> other_spellings = {
    {"allow", "accept"},     {"pass", "accept"},
    {"permit", "accept"},    {"block", "drop"},
    {"deny", "drop"},        {"protocol", "proto"},
    {"src", "from"},         {"saddr", "from"},
    {"source", "from"},      {"dst", "to"},
    {"daddr", "to"},         {"destination", "to"},
    {"dport", "port"},       {"dports", "port"},
    {"dst-port", "port"},    {"destination-port", "port"},
    {"sports", "sport"},     {"src-port", "sport"},
    {"source-port", "sport"}};

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values &&...values) {
    throw std::invalid_argument(fmt::format(format, std::forward<Values>(values)...));
}

size_t position_in(const Words &list, std::string_view word) {
    return std::find(list.begin(), list.end(), word) - list.begin();
}

void refuse_other_spelling(std::string_view word) {
    const std::string_view bare = word.substr(std::min(word.find_first_not_of('-'), word.size()));
    const auto other = other_spellings.find(bare);
    if (other != other_spellings.end() || (bare != word && bare == "sport"))
        refuse("{:?} is not a keyword; did you mean '{}'?", word,
               other != other_spellings.end() ? other->second : bare);
}

/// As in pf, `port` belongs to the end that it follows: the source's is in `from X port N to Y`.
/// Without a `to`, many would take `from X port N` for a destination port, so it is refused.
size_t field_of_port(const Words &words, size_t previous_field) {
    if (previous_field != field::source)
        return field::port;
    const auto from = std::find(words.begin(), words.end(), "from");
    const bool has_later_to = std::find(from, words.end(), "to") != words.end();
    if (!has_later_to && std::count(words.begin(), words.end(), "port") == 1)
        refuse("'port' after 'from' could mean either end; write 'to any port' for the "
               "destination's port, or 'sport' for the source's");
    return field::source_port;
}

Span only(uint64_t number) {
    return {value_of(number), value_of(number)};
}

Span parse_protocol(std::string_view word) {
    if (const auto known = protocols.find(word); known != protocols.end())
        return only(known->second);
    if (const auto number = number_in<uint8_t>(word))
        return only(*number);
    Words names = keywords;
    for (const auto &entry : protocols)
        names.push_back(entry.first);
    refuse("{:?} is neither a protocol nor a keyword{}", word, suggestion(word, names));
}

void add_icmp_type(std::string_view word, std::vector<Span> &spans) {
    constexpr uint8_t echo = 8, echo6 = 128;
    const auto number = number_in<uint8_t>(word);
    if (!number && word != "echo")
        refuse("{:?} is not an ICMP type: 'echo', or a number up to 255", word);
    spans.push_back(only(number.value_or(echo)));
    spans.push_back(only(icmp6_types + number.value_or(echo6)));
}

ValueSet parse_list(size_t which, const Words &words) {
    if (position_in(words, "any") != words.size()) {
        if (words.size() > 1)
            refuse("'any' must stand alone, and not with {:?}", words[words[0] == "any"]);
        return {};
    }
    std::vector<Span> spans;
    for (const std::string_view word : words) {
        if (which == field::protocol)
            spans.push_back(parse_protocol(word));
        else if (which == field::source || which == field::destination)
            spans.push_back(parse_addresses(word));
        else if (which == field::icmp_type)
            add_icmp_type(word, spans);
        else
            spans.push_back(parse_ports(word));
    }
    return ValueSet(std::move(spans));
}

/// Refuses a rule that no packet can match. It is surely a mistake, and if it is a `drop` rule, it
/// would let through traffic that was meant to be dropped.
void refuse_if_impossible(const Rule &rule) {
    const auto &tests = rule.tests;
    const auto all_protocols = [&](auto &&passes) {
        const std::vector<Span> &spans = tests[field::protocol].intervals();
        return std::all_of(spans.begin(), spans.end(),
                           [&](const Span &span) { return passes(span.low[2]); });
    };
    const auto has_ports = [](uint64_t number) {
        return number == protocol::tcp || number == protocol::udp || number == protocol::sctp;
    };
    const auto is_icmp = [](uint64_t number) {
        return number == protocol::icmp || number == protocol::icmp6;
    };
    const bool tests_ports = !tests[field::port].empty() || !tests[field::source_port].empty();
    if (tests_ports && !all_protocols(has_ports))
        refuse("only tcp, udp and sctp have ports");
    if (!tests[field::icmp_type].empty() && (tests_ports || !all_protocols(is_icmp)))
        refuse("only icmp and icmp6 have a type");

    const std::vector<Span> &from = tests[field::source].intervals();
    const std::vector<Span> &to = tests[field::destination].intervals();
    if (!from.empty() && !to.empty() &&
        (from.back().low[0] < to.front().low[0] || to.back().low[0] < from.front().low[0]))
        refuse("'from' and 'to' have no IP version in common");
}

class Parser {
  public:
    std::vector<Rule> rules;

    void parse(std::string_view line, size_t number) {
        line = trimmed(line.substr(0, line.find('#')));
        const std::string lower = lower_case(line);
        if (const size_t equals = lower.find('='); equals != std::string::npos)
            return define(std::string_view(lower).substr(0, equals),
                          std::string_view(lower).substr(equals + 1));
        if (rules.size() == max_rules)
            refuse("more than {} rules; put addresses and ports in lists", max_rules);
        rules.push_back(rule_of(words_in(lower)));
        rules.back().line = number;
        rules.back().text = line;
    }

  private:
    void define(std::string_view name, std::string_view values) {
        name = trimmed(name);
        const bool extends = !name.empty() && name.back() == '+';
        name = trimmed(name.substr(0, name.size() - extends));
        skip_prefix(name, "$");
        if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") !=
                                std::string_view::npos)
            refuse("{:?} is not a name of letters, digits, '_' and '-'", name);
        Words words;
        for (const std::string_view word : words_in(values))
            expand(word, words);
        if (words.empty())
            refuse("nothing follows '='");

        const std::vector<std::string> copies(words.begin(), words.end());
        List &list = _lists[std::string(name)];
        if (!extends && !list.words.empty())
            refuse("'{}' is already defined; '+=' adds to it", name);
        if (list.used)
            refuse("'{}' is already in use; add to it before that", name);
        list.words.insert(list.words.end(), copies.begin(), copies.end());
    }

    void expand(std::string_view word, Words &words) {
        const size_t before = words.size();
        if (!skip_prefix(word, "$")) {
            words.push_back(word);
        } else if (const auto list = _lists.find(word); list != _lists.end()) {
            list->second.used = true;
            words.insert(words.end(), list->second.words.begin(), list->second.words.end());
        } else {
            Words names;
            for (const auto &entry : _lists)
                names.push_back(entry.first);
            refuse("{:?} is not defined above{}", word, suggestion(word, names));
        }
        _values += words.size() - before;
        if (_values > max_rule_values)
            refuse("more than {} values, with each use of a name counted in full", max_rule_values);
    }

    Rule rule_of(const Words &words) {
        for (const std::string_view word : words)
            refuse_other_spelling(word);
        const std::string_view first = words.empty() ? "," : words[0];
        const size_t action = position_in(actions, first);
        if (action == actions.size())
            refuse("a rule starts with accept, drop or reject, not {:?}{}", first,
                   suggestion(first, actions));

        std::array<std::optional<Words>, field::count> lists;
        size_t current = field::protocol;
        for (auto word = words.begin() + 1; word != words.end(); ++word) {
            size_t keyword = position_in(keywords, *word);
            if (keyword == field::port)
                keyword = field_of_port(words, current);
            if (keyword != keywords.size()) {
                if (lists[keyword])
                    refuse("'{}' comes twice; give it one list", *word);
                current = keyword;
            }
            std::optional<Words> &list = lists[current];
            if (!list)
                list.emplace();
            if (keyword == keywords.size())
                expand(*word, *list);
        }

        Rule rule;
        rule.action = static_cast<Action>(action);
        for (size_t which = 0; which < field::count; ++which) {
            if (const std::optional<Words> &list = lists[which]) {
                if (list->empty())
                    refuse("nothing follows '{}'", keywords[which]);
                rule.tests[which] = parse_list(which, *list);
            }
        }
        refuse_if_impossible(rule);
        return rule;
    }

    struct List {
        std::vector<std::string> words;
        bool used = false;
    };
    std::map<std::string, List, std::less<>> _lists;
    size_t _values = 0;
};

} // namespace

std::string_view name_of(Action action) {
    return actions[static_cast<size_t>(action)];
}

bool Rule::matches(const Opening &opening) const {
    for (size_t which = 0; which < field::count; ++which)
        if (!tests[which].empty() && !tests[which].has(opening[which]))
            return false;
    return true;
}

std::vector<Rule> parse_rules(std::string_view text, const std::string &file_name) {
    Parser parser;
    for_each_line(text, file_name,
                  [&](std::string_view line, size_t number) { parser.parse(line, number); });
    if (parser.rules.empty())
        throw std::runtime_error(file_name + ": no rules; to drop everything, write 'drop'");
    return std::move(parser.rules);
}

} // namespace weir::apps::middlebox
