#include "rules/definitions.hh"

#include "rules/syntax.hh"

namespace weir::rules {
namespace {

/// For all variables and sets together, so that a short file cannot fill the memory.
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

/// By priority, from 1.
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

bool is_name_letter(unsigned char c) {
    return std::isalnum(c) || c == '_';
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
    if (name.empty() || value.empty())
        reject("a variable needs a name and a value");
    _host_sets.clear();
    _port_sets.clear();
    try {
        std::string expanded = expand(value);
        spend(expanded.size());
        _variables[std::string(name)] = std::move(expanded);
    } catch (const std::invalid_argument &) {
        // No list accepts this, so its rules do not fall back on an earlier or the usual value.
        _variables[std::string(name)] = "$" + std::string(name);
        throw;
    }
}

// A default is expanded when it is used, so that the servers follow the user's HOME_NET.
std::optional<std::string> Definitions::value_of(std::string_view name) const {
    if (const auto found = _variables.find(name); found != _variables.end())
        return found->second;
    if (const std::string_view *usual = look_up(usual_variables, name))
        return expand(*usual);
    return std::nullopt;
}

std::string Definitions::expand(std::string_view text) const {
    std::string result;
    for (size_t at; (at = text.find('$')) != std::string_view::npos;) {
        result += text.substr(0, at);
        text.remove_prefix(at + 1);
        std::string_view name;
        std::string_view otherwise;
        if (skip_prefix(text, "(")) {
            const size_t end = text.find(')');
            if (end == std::string_view::npos)
                reject("a '$(' is not closed");
            std::tie(name, otherwise) = cut(text.substr(0, end), ':');
            text.remove_prefix(end + 1);
        } else {
            name = text.substr(0, std::find_if_not(text.begin(), text.end(), is_name_letter) -
                                      text.begin());
            text.remove_prefix(name.size());
        }
        if (const std::optional<std::string> value = value_of(name))
            result += *value;
        else if (skip_prefix(otherwise, "-"))
            result += otherwise;
        else
            reject("the variable {} is not defined", quote(name));
        if (result.size() > max_expansion)
            reject("its variables come to more than {} bytes", max_expansion);
    }
    return result += text;
}

void Definitions::spend(size_t size) {
    _expanded += size;
    if (_expanded > max_total_expansion)
        reject("all variables and lists come to more than {} MiB", max_total_expansion >> 20);
}

std::shared_ptr<const HostSet> Definitions::hosts(std::string_view text) {
    std::shared_ptr<const HostSet> &set = _host_sets[std::string(text)];
    if (!set) {
        const std::string expanded = expand(text);
        spend(expanded.size());
        set = std::make_shared<HostSet>(parse_hosts(expanded));
    }
    return set;
}

std::shared_ptr<const PortSet> Definitions::ports(std::string_view text) {
    std::shared_ptr<const PortSet> &set = _port_sets[std::string(text)];
    if (!set) {
        const std::string expanded = expand(text);
        spend(expanded.size());
        set = std::make_shared<PortSet>(parse_ports(expanded));
    }
    return set;
}

} // namespace weir::rules
