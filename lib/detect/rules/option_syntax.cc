#include "detect/rules/option_syntax.hh"

#include <algorithm>
#include <cctype>
#include <vector>

#include "detect/rules/syntax.hh"
#include "base/spelling.hh"

namespace weir::detect::rules {
namespace {

// The option names of Snort 2.9 and its preprocessors, whether Weir supports them or not.
constexpr std::string_view options_with_values =
    "ack activated_by activates appid asn1 byte_extract byte_jump byte_math byte_test classtype "
    "content count cvs dce_iface dce_opnum depth detection_filter distance dnp3_func dnp3_ind "
    "dnp3_obj dsize file_group file_type flags flow flowbits fragbits fragoffset gid gtp_info "
    "gtp_type gtp_version hash http_encode icmp_id icmp_seq icode id ip_proto ipopts isdataat "
    "itype "
    "length logto metadata modbus_func modbus_unit msg offset pcre priority protected_content "
    "reference replace resp rev rpc sd_pattern seq session sid sip_method sip_stat_code ssl_state "
    "ssl_version stream_reassemble stream_size tag threshold tos ttl uricontent urilen window "
    "within";
constexpr std::string_view bare_options =
    "base64_data base64_decode dce_stub_data dnp3_data fast_pattern file_data ftpbounce "
    "http_client_body http_cookie http_header http_method http_raw_cookie http_raw_header "
    "http_raw_uri http_stat_code http_stat_msg http_uri modbus_data nocase pkt_data rawbytes react "
    "sameip sip_body sip_header";

struct OptionNames {
    std::vector<std::string_view> bare = split(bare_options, ' ');
    std::vector<std::string_view> all = split(options_with_values, ' ');

    OptionNames() {
        all.insert(all.end(), bare.begin(), bare.end());
        std::sort(bare.begin(), bare.end());
        std::sort(all.begin(), all.end());
    }
    bool has(std::string_view name) const {
        return std::binary_search(all.begin(), all.end(), name);
    }
    bool is_bare(std::string_view name) const {
        return std::binary_search(bare.begin(), bare.end(), name);
    }
};

const OptionNames &names() {
    static const OptionNames known;
    return known;
}

/// Whether `word` is an option's name, going by the text on each side of it.
bool starts_option(std::string_view before, std::string_view word, std::string_view after) {
    const bool stands_apart = before.back() == ' ' || before.back() == '\t' || before.back() == '"';
    after = trimmed(after);
    // After a comma or a colon, a word such as `rawbytes` is an argument.
    if (after.empty())
        return stands_apart && names().is_bare(lower_case(word)) && trimmed(before).back() != ',' &&
               trimmed(before).back() != ':';
    if (!skip_prefix(after, ":"))
        return false;
    after = trimmed(after);
    take_negation(after);
    return skip_prefix(after, "\"") ||
           ((stands_apart || before.back() == ',') && names().has(lower_case(word)));
}

} // namespace

std::string unsupported_option(std::string_view name) {
    // A name with a dot is Suricata's, and means something else than the one that it resembles.
    const bool may_be_misspelt = !names().has(name) && name.find('.') == std::string_view::npos;
    return "this option is not supported" + (may_be_misspelt ? suggestion(name, names().all) : "");
}

size_t find_swallowed_option(std::string_view option) {
    const size_t first = option.find_first_not_of(" \t");
    bool in_string = false;
    for (size_t at = first; at < option.size(); ++at) {
        if (option[at] == '\\') {
            ++at;
        } else if (option[at] == '"') {
            in_string = !in_string;
        } else if (!in_string && is_name_letter(option[at])) {
            const size_t end = std::find_if_not(option.begin() + at, option.end(), is_name_letter) -
                               option.begin();
            if (at != first && starts_option(option.substr(0, at), option.substr(at, end - at),
                                             option.substr(end)))
                return at;
            at = end - 1;
        }
    }
    return std::string_view::npos;
}

std::string outside_strings(std::string_view text) {
    std::string outside;
    bool in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"')
            in_string = !in_string;
        if (text[at] == '\\')
            ++at;
        else if (!in_string || text[at] == '"')
            outside += text[at];
    }
    return outside;
}

} // namespace weir::detect::rules
