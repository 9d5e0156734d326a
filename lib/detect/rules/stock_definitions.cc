#include "detect/rules/stock_definitions.hh"

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

constexpr std::pair<std::string_view, std::string_view> snort_variables[] = {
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

/// Suricata's, where they are not those of Snort.
constexpr std::pair<std::string_view, std::string_view> suricata_variables[] = {
    {"HOME_NET", "[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]"},
    {"EXTERNAL_NET", "!$HOME_NET"},
    {"AIM_SERVERS", "$EXTERNAL_NET"},
    {"DC_SERVERS", "$HOME_NET"},
    {"DNP3_CLIENT", "$HOME_NET"},
    {"DNP3_SERVER", "$HOME_NET"},
    {"ENIP_CLIENT", "$HOME_NET"},
    {"ENIP_SERVER", "$HOME_NET"},
    {"MODBUS_CLIENT", "$HOME_NET"},
    {"MODBUS_SERVER", "$HOME_NET"},
    {"DNP3_PORTS", "20000"},
    {"FTP_PORTS", "21"},
    {"GENEVE_PORTS", "6081"},
    {"HTTP_PORTS", "80"},
    {"MODBUS_PORTS", "502"},
    {"ORACLE_PORTS", "1521"},
    {"TEREDO_PORTS", "3544"},
    {"VXLAN_PORTS", "4789"}};

} // namespace

std::optional<std::string_view> stock_variable(std::string_view name, Dialect dialect) {
    const std::string_view *value =
        dialect == Dialect::suricata ? look_up(suricata_variables, name) : nullptr;
    value = value ? value : look_up(snort_variables, name);
    return value ? std::optional(*value) : std::nullopt;
}

std::vector<std::string_view> stock_variable_names(Dialect dialect) {
    std::vector<std::string_view> names;
    for (const auto &[name, value] : snort_variables)
        names.push_back(name);
    for (const auto &[name, value] : suricata_variables)
        if (dialect == Dialect::suricata && !look_up(snort_variables, name))
            names.push_back(name);
    return names;
}

const std::vector<StockClass> &stock_classes() {
    static const std::vector<StockClass> classes = {
        {"attempted-admin", 1, "Attempted Administrator Privilege Gain"},
        {"attempted-dos", 2, "Attempted Denial of Service"},
        {"attempted-recon", 2, "Attempted Information Leak"},
        {"attempted-user", 1, "Attempted User Privilege Gain"},
        {"bad-unknown", 2, "Potentially Bad Traffic"},
        {"client-side-exploit", 1, "client-side-exploit"},
        {"coin-mining", 2, "Crypto Currency Mining Activity Detected"},
        {"command-and-control", 1, "Malware Command and Control Activity Detected"},
        {"credential-theft", 1, "Successful Credential Theft Detected"},
        {"default-login-attempt", 2, "Attempt to login by a default username and password"},
        {"denial-of-service", 2, "Detection of a Denial of Service Attack"},
        {"domain-c2", 1, "Domain Observed Used for C2 Detected"},
        {"exploit-kit", 1, "Exploit Kit Activity Detected"},
        {"external-ip-check", 2, "Device Retrieving External IP Address Detected"},
        {"file-format", 1, "file-format"},
        {"icmp-event", 3, "Generic ICMP event"},
        {"inappropriate-content", 1, "Inappropriate Content was Detected"},
        {"malware-cnc", 1, "malware-cnc"},
        {"misc-activity", 3, "Misc activity"},
        {"misc-attack", 2, "Misc Attack"},
        {"network-scan", 3, "Detection of a Network Scan"},
        {"non-standard-protocol", 2, "Detection of a non-standard protocol or event"},
        {"not-suspicious", 3, "Not Suspicious Traffic"},
        {"policy-violation", 1, "Potential Corporate Privacy Violation"},
        {"protocol-command-decode", 3, "Generic Protocol Command Decode"},
        {"pup-activity", 2, "Possibly Unwanted Program Detected"},
        {"rpc-portmap-decode", 2, "Decode of an RPC Query"},
        {"sdf", 2, "sdf"},
        {"shellcode-detect", 1, "Executable code was detected"},
        {"social-engineering", 2, "Possible Social Engineering Attempted"},
        {"string-detect", 3, "A suspicious string was detected"},
        {"successful-admin", 1, "Successful Administrator Privilege Gain"},
        {"successful-dos", 2, "Denial of Service"},
        {"successful-recon-largescale", 2, "Large Scale Information Leak"},
        {"successful-recon-limited", 2, "Information Leak"},
        {"successful-user", 1, "Successful User Privilege Gain"},
        {"suspicious-filename-detect", 2, "A suspicious filename was detected"},
        {"suspicious-login", 2, "An attempted login using a suspicious username was detected"},
        {"system-call-detect", 2, "A system call was detected"},
        {"targeted-activity", 1, "Targeted Malicious Activity was Detected"},
        {"tcp-connection", 4, "A TCP connection was detected"},
        {"trojan-activity", 1, "A Network Trojan was detected"},
        {"unknown", 3, "Unknown Traffic"},
        {"unsuccessful-user", 1, "Unsuccessful User Privilege Gain"},
        {"unusual-client-port-connection", 2, "A client was using an unusual port"},
        {"web-application-activity", 2, "access to a potentially vulnerable web application"},
        {"web-application-attack", 1, "Web Application Attack"}};
    return classes;
}

} // namespace weir::detect::rules
