#include "detect/rules/rule_parser.hh"

#include <netdb.h>

#include <algorithm>
#include <array>

#include "detect/rules/field_options.hh"
#include "detect/rules/option_syntax.hh"
#include "detect/rules/payload_options.hh"
#include "detect/rules/settings.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// Removes and returns the text up to the next `;` that has no backslash.
std::string_view take_option(std::string_view &text) {
    size_t end = 0;
    while (end < text.size() && text[end] != ';')
        end += text[end] == '\\' ? 2 : 1;
    std::string_view option = text.substr(0, end);
    if (end < text.size())
        text = trimmed(text.substr(end + 1));
    else if (text.back() == ')')
        std::tie(option, text) = std::pair(text.substr(0, text.size() - 1), ")");
    else
        text = {};
    return option;
}

/// Where the options start: at the first bracket that is not that of a variable.
size_t find_options(std::string_view text) {
    size_t at = text.find('(');
    while (at != std::string_view::npos && at != 0 && text[at - 1] == '$')
        at = text.find('(', at + 1);
    return std::min(at, text.size());
}

template <typename T>
void set_once(std::optional<T> &setting, T value) {
    if (setting.value_or(value) != value)
        reject("it contradicts itself");
    setting = value;
}

class RuleParser {
  public:
    RuleParser(ParsedRule &parsed, Definitions &definitions)
        : _parsed(parsed), _rule(parsed.rule), _definitions(definitions), _payload(parsed.rule) {}

    // Parsing continues after an error, because the report needs the rule's sid, and other rules
    // depend on its flowbits.
    void read(std::string_view text) {
        const size_t bracket = find_options(text);
        attempt("header", [&] { read_header(text.substr(0, bracket)); });
        text = trimmed(text.substr(std::min(bracket + 1, text.size())));
        while (!text.empty() && text.front() != ')')
            read_options(take_option(text));
        attempt("rule", [&] { finish(text); });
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
            const std::string_view option = text.substr(0, find_swallowed_option(text));
            text.remove_prefix(option.size());
            const auto parts = cut(option, ':');
            const std::string name = lower_case(parts.first);
            attempt(name, [&] { check_typing(name, option, text); });
            attempt(name, [&] { read_option(name, parts.second); });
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

    void read_header(std::string_view text) {
        reject_look_alikes(text);
        std::array<std::string_view, 6> words;
        for (std::string_view &word : words)
            word = take_word(text);
        const auto [name, source, source_port, arrow, destination, destination_port] = words;
        if (destination_port.empty() || !text.empty() || (arrow != "->" && arrow != "<>"))
            reject("it is not PROTOCOL ADDRESS PORT -> ADDRESS PORT");

        Header &header = _rule.header;
        const std::string kind = lower_case(name);
        if (kind == "ip")
            header.protocols.set();
        else if (kind == "icmp")
            header.protocols.set(protocol::icmp).set(protocol::icmp6);
        else if (kind == "tcp" || kind == "udp")
            header.protocols.set(kind == "tcp" ? protocol::tcp : protocol::udp);
        else
            reject("{} is not tcp, udp, icmp or ip", quote(name));
        const bool has_ports = header.protocols.count() == 1;
        header.source = {_definitions.hosts(source),
                         _definitions.ports(has_ports ? source_port : "any")};
        header.destination = {_definitions.hosts(destination),
                              _definitions.ports(has_ports ? destination_port : "any")};
        header.both_ways = arrow == "<>";
        _parsed.has_header = true;
    }

    void read_option(std::string_view name, std::string_view value) {
        if (read_label(name, value) || _payload.read(name, value))
            return;
        if (const std::optional<FieldTest> test = parse_field_test(name, value)) {
            _rule.fields.push_back(*test);
        } else if (name == "flow") {
            for (const std::string_view word : split(value, ','))
                read_flow(lower_case(word));
        } else if (name == "flowbits") {
            read_flowbits(value);
        } else if (name == "ip_proto") {
            read_protocol(value);
        } else if (name == "detection_filter" || name == "threshold") {
            const bool has_type = name == "threshold";
            (has_type ? _rule.event_filter : _rule.detection_filter) =
                Settings(value).take_rate(has_type);
        } else if (_parsed.refusal.empty()) { // report only the first reason; this one is costly
            reject("{}", unsupported_option(name));
        }
    }

    bool read_label(std::string_view name, std::string_view value) {
        Signature &signature = _rule.signature;
        if (name == "msg") {
            signature.message = message_text(value);
        } else if (name == "sid") {
            signature.id = decimal(value, 1, UINT32_MAX);
        } else if (name == "gid") {
            signature.gid = decimal(value, 0, UINT32_MAX);
        } else if (name == "rev") {
            signature.rev = decimal(value, 0, UINT32_MAX);
        } else if (name == "priority") {
            _priority = decimal(value, 0, UINT32_MAX);
        } else if (name == "classtype") {
            const auto found = _definitions.classes.find(lower_case(value));
            const bool known = found != _definitions.classes.end();
            signature.category = known ? found->second.description : std::string(value);
            signature.severity = known ? found->second.priority : signature.severity;
        } else if (name == "metadata") {
            for (std::string_view item : split(value, ','))
                if (const std::string_view key = take_word(item);
                    key == "soid" || key == "rule-type" || (key == "engine" && item == "shared"))
                    reject("the rule stands for code in Snort or in a shared object");
        } else {
            return name == "reference";
        }
        return true;
    }

    void read_flow(std::string_view word) {
        Header &header = _rule.header;
        if (word == "to_server" || word == "from_client")
            set_once(header.direction, to_server);
        else if (word == "to_client" || word == "from_server")
            set_once(header.direction, to_client);
        else if (word == "established" || word == "not_established")
            set_once(header.established, word == "established");
        else if (word == "stateless")
            header.established.reset();
        else if (word == "no_stream")
            _rule.per_packet = true;
        else if (word == "only_stream")
            _only_stream = true;
        else if (word == "no_frag" || word == "only_frag")
            _rule.fields.push_back({FieldTest::Name::reassembled, {1, 1}, word == "no_frag"});
        else
            reject("{} is not supported", quote(word));
    }

    void read_flowbits(std::string_view value) {
        using Verb = Flowbits::Verb;
        static constexpr std::pair<std::string_view, Verb> verbs[] = {
            {"isset", Verb::is_set},  {"isnotset", Verb::is_not_set}, {"set", Verb::set},
            {"setx", Verb::set_only}, {"unset", Verb::unset},         {"reset", Verb::unset},
            {"toggle", Verb::toggle}};
        const auto [word, arguments] = cut(value, ',');
        const std::string name = lower_case(word);
        if (name == "noalert") {
            _rule.silent = true;
            return;
        }
        const Verb *verb = look_up(verbs, name);
        if (!verb)
            reject("{} is not supported", quote(word));

        const auto [bits, group] = cut(arguments, ',');
        Flowbits flowbits;
        flowbits.verb = *verb;
        flowbits.group = name == "reset" ? bits : group;
        flowbits.any = bits == "any" || bits.find('|') != std::string_view::npos;
        if (name != "reset" && (group.empty() || (bits != "any" && bits != "all"))) {
            if (bits.empty() || (flowbits.any && bits.find('&') != std::string_view::npos))
                reject("needs a bit, or several with either '&' or '|' between them");
            for (const std::string_view bit : split(bits, flowbits.any ? '|' : '&')) {
                if (bit.find_first_of(" \t") != std::string_view::npos)
                    reject("{} is not the name of a bit; is a ';' missing?", quote(bit));
                flowbits.names.emplace_back(bit);
            }
        }
        _rule.changes_bits |= !flowbits.is_test();
        _rule.flowbits.push_back(std::move(flowbits));
    }

    void read_protocol(std::string_view value) {
        const bool negated = take_negation(value);
        const protoent *named = getprotobyname(lower_case(value).c_str());
        const Interval<int64_t> allowed = named ? Interval<int64_t>{named->p_proto, named->p_proto}
                                                : parse_interval(value, UINT8_MAX, false);
        for (int number = 0; number <= UINT8_MAX; ++number)
            if (allowed.has(number) == negated)
                _rule.header.protocols.reset(number);
    }

    void finish(std::string_view rest) {
        reject_look_alikes(rest.substr(0, rest.find('#')));
        if (!skip_prefix(rest, ")") || (!rest.empty() && trimmed(rest).substr(0, 1) != "#"))
            reject("its options do not end with ')'");
        if (_rule.signature.id == 0)
            reject("it has no sid");
        _rule.signature.severity = _priority.value_or(_rule.signature.severity);
        _payload.finish();

        const std::vector<Step> &steps = _rule.steps;
        const bool needs_bytes = std::any_of(steps.begin(), steps.end(), [](const Step &step) {
            const auto *length = std::get_if<Length>(&step.test);
            return !length || step.buffer != Buffer::raw || !length->allowed.has(0);
        });
        const bool needs_http = std::any_of(steps.begin(), steps.end(),
                                            [](const Step &step) { return is_http(step.buffer); });
        if (needs_bytes && _rule.header.protocols.count() == 1)
            drop_tests_of_ack();
        _rule.per_packet |= !_rule.fields.empty() || (!needs_bytes && !_only_stream);
        if (_rule.per_packet && (needs_http || _only_stream))
            reject("it tests single packets and also the stream or an HTTP buffer");
        if (_only_stream)
            _rule.header.protocols &= std::bitset<256>().set(protocol::tcp);
    }

    /// `flags:A+` is the old way to say that a segment belongs to a stream.
    void drop_tests_of_ack() {
        if (!_rule.header.protocols[protocol::tcp])
            return;
        std::vector<FieldTest> &tests = _rule.fields;
        tests.erase(std::remove_if(tests.begin(), tests.end(),
                                   [](const FieldTest &test) {
                                       return test.name == FieldTest::Name::tcp_flags &&
                                              test.mask == tcp_flag::ack &&
                                              test.accepts(tcp_flag::ack);
                                   }),
                    tests.end());
    }

    ParsedRule &_parsed;
    Rule &_rule;
    Definitions &_definitions;
    PayloadOptions _payload;
    std::optional<uint32_t> _priority;
    bool _only_stream = false;
};

} // namespace

ParsedRule parse_rule(Action action, std::string_view text, Definitions &definitions) {
    ParsedRule parsed;
    parsed.rule.action = action;
    RuleParser(parsed, definitions).read(text);
    if (!parsed.refusal.empty()) {
        const std::optional<Action> joined = find_joined_rule(text, definitions);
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
