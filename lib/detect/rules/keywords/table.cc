#include "detect/rules/keywords/table.hh"

#include <unordered_map>

#include "base/spelling.hh"
#include "detect/rules/keywords/draft.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

struct Unsupported {
    Dialects dialects;
    std::string_view names;
    std::string_view reason;
};

/// A name that ends with a dot stands for all that begin with it.
constexpr Unsupported unsupported_keywords[] = {
    {in_suricata, "app-layer-event decode-event engine-event stream-event",
     "it names an event of Suricata's own engine; Weir logs anomalies without rules"},
    {in_suricata, "lua luajit", "Weir runs no scripts in rules"},
    {in_suricata, "geoip iprep", "it needs a database that Weir does not read"},
    {in_suricata, "filemagic file.magic", "it needs libmagic's descriptions"},
    {in_suricata,
     "cip_service dnp3. enip_command ike. modbus mqtt. nfs. nfs_procedure rfb. snmp. websocket.",
     "Weir has no parser for its protocol"},
    {in_all, "dnp3_data dnp3_func dnp3_ind dnp3_obj", "Weir has no parser for its protocol"},
    {in_snort, "gtp_info gtp_type gtp_version modbus_data modbus_func modbus_unit",
     "Weir has no parser for its protocol"},
    {in_snort3, "js_data vba_data", "Weir does not normalise JavaScript or unpack macros"},
    {in_snort3, "so soid", "the rule stands for code in a shared object"},
    {in_all, "replace", "rules do not rewrite packets"},
    {in_snort2, "react resp", "use the action 'reject'"},
    {in_all, "asn1", ""},
    {in_snort, "appid cvs file_type sd_pattern stream_reassemble", ""},
    {in_snort2,
     "activated_by activates count file_group hash http_encode length logto protected_content "
     "session",
     ""},
    {in_snort3,
     "appids ber_data ber_skip http_header_test http_max_header_line http_max_trailer_line "
     "http_num_cookies http_num_headers http_num_trailers http_param http_raw_trailer http_trailer "
     "http_trailer_test http_version_match md5 sha256 sha512",
     ""},
    {in_suricata, "config flowvar frame nfq_set_mark pktvar tls.store tls_store", ""}};

/// All that is known about one name.
struct Entry {
    std::vector<Keyword> keywords;
    Dialects dialects;
    const Unsupported *unsupported = nullptr;
};

const std::unordered_map<std::string_view, Entry> &keyword_table() {
    static const auto table = [] {
        std::unordered_map<std::string_view, Entry> all;
        for (const auto part : {label_keywords, content_keywords, buffer_keywords, byte_keywords,
                                packet_keywords, state_keywords, file_keywords})
            for (const Keyword &keyword : part()) {
                Entry &entry = all[keyword.name];
                entry.keywords.push_back(keyword);
                entry.dialects = entry.dialects | keyword.dialects;
            }
        for (const Unsupported &group : unsupported_keywords)
            for (const std::string_view name : split(group.names, ' '))
                all[name] = {{}, group.dialects, &group};
        return all;
    }();
    return table;
}

const Entry *find_entry(std::string_view name) {
    const auto &table = keyword_table();
    auto found = table.find(name);
    if (found == table.end())
        found = table.find(name.substr(0, name.find('.') + 1));
    return found == table.end() ? nullptr : &found->second;
}

[[noreturn]] void reject_unknown(std::string_view name, Dialect dialect) {
    constexpr std::string_view refusal = "this option is not supported";
    const Dialects known = dialects_of(name);
    const Entry *entry = find_entry(name);
    if (entry && entry->unsupported && known.has(dialect)) {
        const std::string_view reason = entry->unsupported->reason;
        reject("{}{}{}", refusal, reason.empty() ? "" : ": ", reason);
    }
    std::string owners;
    for (const Dialect other : all_dialects)
        if (known.has(other))
            owners += fmt::format("{}{}'s", owners.empty() ? "" : " or ", title_of(other));
    if (!owners.empty())
        reject("this option is {}, and the rules are read as {}'s; DIALECT changes that", owners,
               title_of(dialect));
    std::vector<std::string_view> names;
    for (const auto &[other, its] : keyword_table())
        if (its.dialects.has(dialect))
            names.push_back(other);
    for (const auto &[other, uses] : protocol_keywords())
        if (!uses[static_cast<size_t>(dialect)].empty())
            names.push_back(other);
    std::sort(names.begin(), names.end());
    reject("{}{}", refusal, suggestion(name, names));
}

} // namespace

void read_option(RuleDraft &draft, const Option &option) {
    if (const Entry *entry = find_entry(option.name))
        for (const Keyword &keyword : entry->keywords) {
            if (!keyword.dialects.has(draft.dialect))
                continue;
            if (keyword.argument == Argument::none && !option.value.empty())
                reject("takes no value");
            return keyword.read(draft, option);
        }
    if (!read_protocol_keyword(draft, option))
        reject_unknown(option.name, draft.dialect);
}

Dialects dialects_of(std::string_view name) {
    const Entry *entry = find_entry(name);
    Dialects dialects = entry ? entry->dialects : Dialects();
    for (const Dialect dialect : all_dialects)
        if (find_protocol_keyword(name, dialect))
            dialects.add(dialect);
    return dialects;
}

bool is_bare_keyword(std::string_view name) {
    if (const Entry *entry = find_entry(name))
        return !entry->keywords.empty() && entry->keywords.front().argument != Argument::needed;
    return std::any_of(std::begin(all_dialects), std::end(all_dialects), [&](Dialect dialect) {
        const ProtocolUses *uses = find_protocol_keyword(name, dialect);
        return uses && uses->front().field;
    });
}

} // namespace weir::detect::rules
