#include "detect/rules/definitions.hh"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>

#include "detect/rules/syntax.hh"
#include "base/spelling.hh"

namespace weir::detect::rules {
namespace {

/// The most bytes that all variables and sets may expand to together, so that a short file cannot
/// fill the memory.
constexpr size_t max_total_expansion = 64 << 20;

constexpr std::pair<std::string_view, std::string_view> usual_variables[] = {
    {"HOME_NET", "any"},
    {"EXTERNAL_NET", "any"},
    {"DNS_SERVERS", "$HOME_NET"},
    {"FTP_SERVERS", "$HOME_NET"},
    {"HTTP_SERVERS", "$HOME_NET"},
    {"SIP_SERVERS", "$HOME_NET"},
    {"SMTP_SERVERS", "$HOME_NET"},
    {"SQL_SERVERS", "$HOME_NET"},
    {"SSH_SERVERS", "$HOME_NET"},
    {"TELNET_SERVERS", "$HOME_NET"},
    {"AIM_SERVERS", "[64.12.24.0/23,64.12.28.0/23,64.12.161.0/24,64.12.163.0/24,64.12.200.0/24,"
                    "205.188.3.0/24,205.188.5.0/24,205.188.7.0/24,205.188.9.0/24,205.188.153.0/24,"
                    "205.188.179.0/24,205.188.248.0/24]"},
    {"HTTP_PORTS", "[80:81,311,383,591,593,901,1220,1414,1741,1830,2301,2381,2809,3037,3128,3702,"
                   "4343,4848,5250,6988,7000:7001,7144:7145,7510,7777,7779,8000,8008,8014,8028,"
                   "8080,8085,8088,8090,8118,8123,8180:8181,8243,8280,8300,8800,8888,8899,9000,"
                   "9060,9080,9090:9091,9443,9999,11371,34443:34444,41080,50002,55555]"},
    {"FILE_DATA_PORTS", "[$HTTP_PORTS,110,143]"},
    {"FTP_PORTS", "[21,2100,3535]"},
    {"GTP_PORTS", "[2123,2152,3386]"},
    {"ORACLE_PORTS", "1024:"},
    {"SHELLCODE_PORTS", "!80"},
    {"SIP_PORTS", "[5060:5061,5600]"},
    {"SSH_PORTS", "22"}};

/// The stock class names. The first string has those of priority 1, the next those of 2, and so on.
constexpr std::string_view usual_classes[] = {
    "attempted-admin attempted-user client-side-exploit file-format inappropriate-content "
    "malware-cnc policy-violation shellcode-detect successful-admin successful-user "
    "trojan-activity unsuccessful-user web-application-attack",
    "attempted-dos attempted-recon bad-unknown default-login-attempt denial-of-service misc-attack "
    "non-standard-protocol rpc-portmap-decode sdf successful-dos successful-recon-largescale "
    "successful-recon-limited suspicious-filename-detect suspicious-login system-call-detect "
    "unusual-client-port-connection web-application-activity",
    "icmp-event misc-activity network-scan not-suspicious protocol-command-decode string-detect "
    "unknown",
    "tcp-connection"};

struct Reference {
    std::string_view name;
    std::string_view otherwise; ///< what follows the colon of `$(NAME:...)`
};

/// Removes and returns the reference to a variable that follows a `$`.
Reference take_reference(std::string_view &text) {
    Reference reference;
    if (skip_prefix(text, "(")) {
        const size_t end = text.find(')');
        if (end == std::string_view::npos)
            reject("a '$(' is not closed");
        std::tie(reference.name, reference.otherwise) = cut(text.substr(0, end), ':');
        text.remove_prefix(end + 1);
    } else {
        reference.name = text.substr(0, std::find_if_not(text.begin(), text.end(), is_name_letter) -
                                            text.begin());
        text.remove_prefix(reference.name.size());
    }
    return reference;
}

std::vector<std::string_view> usual_names() {
    std::vector<std::string_view> names;
    for (const auto &[name, value] : usual_variables)
        names.push_back(name);
    return names;
}

/// Path variables get no warnings: a stock snort.conf defines paths that it does not use, and other
/// configurations redefine a path between includes.
bool is_path(std::string_view name) {
    return name.find("PATH") != std::string_view::npos;
}

/// Appends `more` unless it is there already, or would make an error message too long to read.
void append_origins(std::string &origins, const std::string &more) {
    constexpr size_t longest = 400;
    if (!more.empty() && origins.size() + more.size() < longest &&
        origins.find(more) == std::string::npos)
        origins += (origins.empty() ? "" : ", and ") + more;
}

} // namespace

Definitions::Definitions()
    : actions{{"alert", Action::alert},        {"log", Action::log},
              {"pass", Action::pass},          {"drop", Action::drop},
              {"block", Action::drop},         {"sdrop", Action::silent_drop},
              {"sblock", Action::silent_drop}, {"reject", Action::reject}} {
    uint32_t priority = 0;
    for (const std::string_view names : usual_classes) {
        ++priority;
        for (const std::string_view name : split(names, ' '))
            classes[std::string(name)] = {std::string(name), priority};
    }
}

void Definitions::define(std::string_view name, std::string_view value) {
    reject_look_alikes(name);
    if (name.empty() || value.empty())
        reject("a variable needs a name and a value");
    warn_if_late(name, value);
    _host_sets.clear();
    _port_sets.clear();
    // Start with the unexpanded `$NAME`, which no address or port list accepts. If the value is
    // refused, the rules that use the variable are then refused too, and do not silently get an
    // earlier value or the default.
    Expansion defined{"$" + std::string(name),
                      fmt::format("{} is {} ({})", printable(name), quote(value), text_of(_place))};
    const auto store = [&] {
        _variables[std::string(name)] = {std::move(defined), _place};
        _first_uses.erase(std::string(name));
    };
    try {
        Expansion expanded = expand_with_origins(value);
        spend(expanded.text.size());
        defined.text = std::move(expanded.text);
        append_origins(defined.origins, expanded.origins);
    } catch (const std::invalid_argument &) {
        store();
        throw;
    }
    store();
}

void Definitions::warn_if_late(std::string_view name, std::string_view value) {
    const auto use = _first_uses.find(name);
    if (use == _first_uses.end())
        return;
    const auto earlier = _variables.find(name);
    const bool is_first = earlier == _variables.end();
    if (!is_first && (is_path(name) || earlier->second.value.text == value))
        return;
    _late_definitions.push_back(
        {_place, fmt::format("{} is defined {}after its use at {}, which does not get this value; "
                             "move the definition above that line",
                             printable(name), is_first ? "" : "again ", text_of(use->second))});
}

std::vector<Warning> Definitions::warnings() const {
    constexpr size_t most_candidates = 100;
    std::vector<std::string_view> meant;
    for (const auto &[name, place] : _first_uses)
        if (_variables.count(name) == 0 && meant.size() < most_candidates)
            meant.push_back(name);
    for (const std::string_view name : usual_names())
        if (_variables.count(name) == 0)
            meant.push_back(name);

    std::vector<Warning> all = _late_definitions;
    std::set<std::pair<std::string_view, size_t>> late;
    for (const Warning &warning : _late_definitions)
        late.emplace(warning.place.file, warning.place.line);
    for (const auto &[name, variable] : _variables)
        if (_first_uses.count(name) == 0 && !look_up(usual_variables, name) && !is_path(name) &&
            late.count({variable.place.file, variable.place.line}) == 0)
            all.push_back(
                {variable.place, fmt::format("the variable {} is never used{}", quote(name),
                                             printable(suggestion(name, meant)))});
    return all;
}

// A default is expanded when it is used, so that HTTP_SERVERS and the like follow the user's
// HOME_NET.
std::optional<Definitions::Expansion> Definitions::use(std::string_view name) {
    _first_uses.try_emplace(std::string(name), _place);
    Expansion value;
    if (const auto found = _variables.find(name); found != _variables.end()) {
        value = found->second.value;
    } else if (const std::string_view *usual = look_up(usual_variables, name)) {
        value = expand_with_origins(*usual);
        const std::string inner =
            std::exchange(value.origins, fmt::format("{} is {} by default", name, quote(*usual)));
        append_origins(value.origins, inner);
    } else {
        return std::nullopt;
    }
    if (name == "HTTP_PORTS")
        add_known_http_ports(value.text);
    return value;
}

void Definitions::add_known_http_ports(std::string &ports) const {
    // A set that is given by what it leaves out would shrink if ports were listed beside it.
    if (!known_http_ports.empty() && ports.find('!') == std::string::npos &&
        lower_case(ports) != "any")
        ports = fmt::format("[{},{}]", ports, fmt::join(known_http_ports, ","));
}

std::string Definitions::expand(std::string_view text) {
    return expand_with_origins(text).text;
}

void Definitions::mention(std::string_view text) {
    for (size_t at; (at = text.find('$')) != std::string_view::npos;) {
        text.remove_prefix(at + 1);
        skip_prefix(text, "(");
        if (const std::string_view name = take_reference(text).name; _variables.count(name) != 0)
            _first_uses.try_emplace(std::string(name), _place);
    }
}

Definitions::Expansion Definitions::expand_with_origins(std::string_view text) {
    Expansion result;
    for (size_t at; (at = text.find('$')) != std::string_view::npos;) {
        result.text += text.substr(0, at);
        text.remove_prefix(at + 1);
        auto [name, otherwise] = take_reference(text);
        if (const std::optional<Expansion> value = use(name)) {
            result.text += value->text;
            append_origins(result.origins, value->origins);
        } else if (skip_prefix(otherwise, "-")) {
            result.text += otherwise;
        } else {
            reject("the variable {} is not defined{}", quote(name),
                   suggestion(name, usual_names()));
        }
        if (result.text.size() > max_expansion)
            reject("its variables come to more than {} bytes", max_expansion);
    }
    result.text += text;
    return result;
}

void Definitions::spend(size_t size) {
    _expanded += size;
    if (_expanded > max_total_expansion)
        reject("all variables and lists come to more than {} MiB", max_total_expansion >> 20);
}

template <typename Set>
std::shared_ptr<const Set> Definitions::set_of(std::string_view text,
                                               Set (*parse)(std::string_view),
                                               ByText<std::shared_ptr<const Set>> &known) {
    std::shared_ptr<const Set> &set = known[std::string(text)];
    if (set)
        return set;
    const Expansion expanded = expand_with_origins(text);
    spend(expanded.text.size());
    try {
        reject_look_alikes(expanded.text);
        return set = std::make_shared<Set>(parse(expanded.text));
    } catch (const std::invalid_argument &error) {
        // The mistake is more likely in a definition than in the rule.
        reject("{}{}{}", error.what(), expanded.origins.empty() ? "" : "; ", expanded.origins);
    }
}

std::shared_ptr<const HostSet> Definitions::hosts(std::string_view text) {
    return set_of(text, parse_hosts, _host_sets);
}

std::shared_ptr<const PortSet> Definitions::ports(std::string_view text) {
    return set_of(text, parse_ports, _port_sets);
}

} // namespace weir::detect::rules
