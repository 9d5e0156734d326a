#include "io/snort/alert.hh"

#include <arpa/inet.h>
#include <netdb.h>

#include <ctime>

#include "base/text_file.hh"

namespace weir::io::snort {
namespace {

uint8_t protocol_named(std::string_view name) {
    static constexpr std::pair<std::string_view, uint8_t> common[] = {
        {"TCP", protocol::tcp}, {"UDP", protocol::udp}, {"ICMP", protocol::icmp}};
    for (const auto &[known, number] : common)
        if (name == known)
            return number;
    if (skip_prefix(name, "PROTO:"))
        return number_in<uint8_t>(name).value_or(0);
    const protoent *entry = getprotobyname(lower_case(name).c_str());
    return entry ? entry->p_proto : 0;
}

bool read_address(std::string_view text, unsigned end, FlowKey &ends) {
    const bool is_v6 = text.find(':') != std::string_view::npos;
    if (inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(text).c_str(),
                  ends.address[end].data()) != 1)
        return false;
    ends.ip_version = is_v6 ? 6 : 4;
    return true;
}

/// Snort 2.9 prints `ADDRESS:PORT` for TCP and UDP, unless the packet is a fragment.
void read_end(std::string_view text, unsigned end, FlowKey &ends) {
    const size_t colon = text.rfind(':');
    const std::optional<uint16_t> port = number_in<uint16_t>(text.substr(colon + 1));
    const bool may_have_port = ends.protocol == protocol::tcp || ends.protocol == protocol::udp;
    if (may_have_port && port && read_address(text.substr(0, colon), end, ends))
        ends.port[end] = *port;
    else
        read_address(text, end, ends);
}

/// Removes and returns what lies before `mark`, and removes the mark. Empty if there is none.
std::string_view take_until(std::string_view &text, std::string_view mark) {
    const size_t at = text.find(mark);
    if (at == std::string_view::npos)
        return {};
    const std::string_view taken = text.substr(0, at);
    text.remove_prefix(at + mark.size());
    return taken;
}

/// `MM/DD/YY-HH:MM:SS.UUUUUU`
std::optional<Time> read_snort2_time(std::string_view text) {
    tm parts{};
    const std::string copy(text);
    const char *rest = strptime(copy.c_str(), "%m/%d/%y-%H:%M:%S.", &parts);
    const auto fraction =
        rest ? number_in<Time>(std::string_view(rest).substr(0, 6)) : std::nullopt;
    if (!fraction)
        return std::nullopt;
    return timegm(&parts) * second + *fraction * microsecond;
}

} // namespace

const char *const snort3_alert_setup =
    "if alert_csv then error('Weir reads the alerts through alert_csv; "
    "use another logger, such as alert_json, for your own') end "
    "alert_csv = { separator = '\\t', fields = 'timestamp seconds gid sid rev priority action "
    "proto src_addr src_port dst_addr dst_port class msg' }";

// TIME  [Drop] [**] [GID:SID:REV] MESSAGE [**] [Classification: C] [Priority: P] {PROTO} A -> B
std::optional<Alert> parse_snort2_alert(std::string_view line) {
    constexpr std::string_view stars = " [**] ";
    Alert alert;
    Signature &signature = alert.signature;
    const std::string_view head = take_until(line, " [**] [");
    const std::optional<Time> time = read_snort2_time(head);
    const auto gid = number_in<uint32_t>(take_until(line, ":"));
    const auto sid = number_in<uint32_t>(take_until(line, ":"));
    const auto rev = number_in<uint32_t>(take_until(line, "]"));
    const size_t message_end = line.rfind(stars); // the message may hold stars too
    if (!time || !gid || !sid || !rev || message_end == std::string_view::npos)
        return std::nullopt;
    alert.time = *time;
    alert.drops = head.find("[Drop]") != std::string_view::npos;
    signature = {*gid, *sid, *rev, 0, std::string(trimmed(line.substr(0, message_end))), {}};

    line.remove_prefix(message_end + stars.size());
    if (skip_prefix(line, "[Classification: "))
        signature.category = take_until(line, "] [Priority: ");
    else
        skip_prefix(line, "[Priority: ");
    signature.severity = number_in<uint32_t>(take_until(line, "]")).value_or(0);
    take_until(line, "{");
    alert.ends.protocol = protocol_named(take_until(line, "} "));
    read_end(take_until(line, " -> "), 0, alert.ends);
    read_end(trimmed(line), 1, alert.ends);
    return alert;
}

std::optional<Alert> parse_snort3_alert(std::string_view line) {
    enum Field {
        timestamp,
        seconds,
        gid,
        sid,
        rev,
        priority,
        action,
        proto,
        src_addr,
        src_port,
        dst_addr,
        dst_port,
        category,
        fields
    };
    std::array<std::string_view, fields> field;
    for (std::string_view &one : field)
        one = take_until(line, "\t");
    const auto number = [&](Field which) { return number_in<uint32_t>(field[which]); };
    if (!number(seconds) || !number(gid) || !number(sid) || !number(rev) || field[category].empty())
        return std::nullopt;

    Alert alert;
    take_until(field[timestamp], ".");
    alert.time = number(seconds).value_or(0) * second +
                 number(timestamp).value_or(0) % 1'000'000 * microsecond;
    if (line.size() >= 2 && line.front() == '"' && line.back() == '"')
        line = line.substr(1, line.size() - 2);
    alert.signature = {
        number(gid).value_or(0), number(sid).value_or(0),
        number(rev).value_or(0), number(priority).value_or(0),
        std::string(line),       std::string(field[category] == "none" ? "" : field[category])};
    skip_prefix(field[action], "force_");
    alert.drops = field[action] == "drop" || field[action] == "block" || field[action] == "reset";
    alert.ends.protocol = protocol_named(field[proto]);
    read_address(field[src_addr], 0, alert.ends);
    read_address(field[dst_addr], 1, alert.ends);
    alert.ends.port = {static_cast<uint16_t>(number(src_port).value_or(0)),
                       static_cast<uint16_t>(number(dst_port).value_or(0))};
    return alert;
}

} // namespace weir::io::snort
