#include "detect/prefilter/normalisers.hh"

#include "detect/rules/definitions.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::prefilter {
namespace {

using namespace rules;

struct Kind {
    bool tcp;
    bool udp;
    std::string_view usual_ports;
};
constexpr std::pair<std::string_view, Kind> kinds[] = {
    {"http_inspect_server", {true, false, "$HTTP_PORTS"}},
    {"ftp_telnet_protocol", {true, false, "21,23,2100,3535"}},
    {"smtp", {true, false, "25,465,587,691"}},
    {"pop", {true, false, "110"}},
    {"imap", {true, false, "143"}},
    {"rpc_decode", {true, false, "111,32770:32779"}},
    {"dcerpc2", {true, true, "135,139,445,593"}},
    {"dcerpc2_server", {true, true, "135,139,445,593"}},
    {"sip", {true, true, "5060,5061,5600"}},
    {"modbus", {true, false, "502"}},
    {"dnp3", {true, true, "20000"}},
    {"gtp", {false, true, "2123,2152,3386"}}};

/// Preprocessors that do not change the bytes that rules see, or that only hold the settings of one
/// in `kinds`.
constexpr std::string_view transparent[] = {
    "arpspoof",       "arpspoof_detect_host", "bo",           "dns",         "frag3_engine",
    "frag3_global",   "ftp_telnet",           "http_inspect", "perfmonitor", "reputation",
    "sensitive_data", "sfportscan",           "ssh",          "ssl"};

bool is_transparent(std::string_view name) {
    return name.substr(0, 7) == "stream5" || name.substr(0, 10) == "normalize_" ||
           std::count(std::begin(transparent), std::end(transparent), name) != 0;
}

/// Appends each port or range in `text` to a list.
void add_numbers(std::string_view text, std::string &list) {
    for (size_t at; (at = text.find_first_of("0123456789")) != std::string_view::npos;) {
        text.remove_prefix(at);
        const std::string_view number = text.substr(0, text.find_first_not_of("0123456789:"));
        list.append(",").append(number);
        text.remove_prefix(number.size());
    }
}

/// Appends the ports and ranges in the bracketed list that follows each `keyword` in `text`.
void add_lists(std::string_view text, std::string_view keyword, std::string &list) {
    for (size_t at; (at = text.find(keyword)) != std::string_view::npos;) {
        text.remove_prefix(at + keyword.size());
        size_t end = 0;
        for (int depth = 0; end < text.size(); ++end) {
            depth += text[end] == '[' || text[end] == '{';
            if ((text[end] == ']' || text[end] == '}') && --depth <= 0)
                break;
        }
        add_numbers(text.substr(0, end), list);
    }
}

/// Whether `text` refers to a variable. The `$` at the end of an SMB share's name, as in `"C$"`,
/// does not count.
bool has_variable(std::string_view text) {
    const auto starts_one = [](char mark, char next) { return mark == '$' && next != '"'; };
    return std::adjacent_find(text.begin(), text.end(), starts_one) != text.end();
}

Normaliser everywhere(std::string name) {
    return {std::move(name), true, true, parse_ports("any"), {}};
}

/// Works out a preprocessor's ports, and errs towards too many: its default ports always count, as
/// do the ports on which it detects its protocol.
Normaliser normaliser(const std::string &name, std::string_view type, std::string_view arguments) {
    const Kind *kind = look_up(kinds, type);
    if (!kind || has_variable(arguments))
        return everywhere(name + ", which is not understood");
    const bool is_dce = type.substr(0, 7) == "dcerpc2";
    std::string ports = Definitions(Dialect::snort2).expand(kind->usual_ports);
    std::string server_ports = is_dce ? "1025:" : ports;
    if (type == "rpc_decode")
        add_numbers(arguments, ports);
    else
        add_lists(arguments, is_dce ? "detect" : "ports", is_dce ? server_ports : ports);
    try {
        return {name, kind->tcp, kind->udp, parse_ports("[" + ports + "]"),
                parse_ports("[" + server_ports + "]")};
    } catch (const std::invalid_argument &) {
        return everywhere(name + ", whose ports are not understood");
    }
}

} // namespace

std::vector<Normaliser> normalisers_of(const RuleSet &set) {
    std::vector<Normaliser> found;
    bool has_preprocessors = false;
    for (const Directive &directive : set.passed_over) {
        const std::string name = printable(
            fmt::format("{} ({}:{})", directive.name, directive.place.file, directive.place.line));
        std::string_view type = directive.name;
        if (skip_prefix(type, "preprocessor ")) {
            has_preprocessors = true;
            if (!is_transparent(type))
                found.push_back(normaliser(name, type, directive.arguments));
        } else if (type == "config binding" || skip_prefix(type, "attribute_table")) {
            // `config binding` brings in other rules, and `attribute_table` applies rules on other
            // ports.
            found.push_back(everywhere(name));
        }
    }
    if (!has_preprocessors)
        for (const auto &[type, kind] : kinds)
            found.push_back(normaliser(fmt::format("Snort's stock {}", type), type, {}));
    return found;
}

} // namespace weir::detect::prefilter
