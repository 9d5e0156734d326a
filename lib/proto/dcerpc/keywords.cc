// The rule keywords that test a call's interface and operation.
#include <fmt/core.h>

#include <stdexcept>

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/dcerpc/fields.hh"
#include "proto/rule_argument.hh"

namespace weir::proto {
namespace {

uint16_t short_number(std::string_view text) {
    if (const std::optional<uint16_t> number = number_in<uint16_t>(text))
        return *number;
    throw std::invalid_argument(fmt::format("'{}' is no number up to 65535", trimmed(text)));
}

/// A range that includes both of its ends.
Comparison closed_range(std::string_view text, std::string_view mark) {
    const size_t at = text.find(mark);
    const Comparison range{short_number(text.substr(0, at)),
                           short_number(text.substr(at + mark.size()))};
    if (range.low > range.high)
        throw std::invalid_argument(fmt::format("the range '{}' ends before it begins", text));
    return range;
}

struct InterfaceTest {
    std::optional<Uuid> uuid;
    std::optional<Comparison> version;
    bool takes_any_fragment = false;
    bool is_snort = false;

    void set_uuid(std::string_view text) {
        uuid = parse_uuid(trimmed(unquoted_argument(text)));
        if (!uuid)
            throw std::invalid_argument(fmt::format("'{}' is no UUID", trimmed(text)));
    }
    void set_version(std::string_view text) {
        if (version)
            throw std::invalid_argument("has more than one version");
        text = trimmed(unquoted_argument(text));
        const bool is_closed = is_snort && text.find("<=>") != std::string_view::npos;
        version = is_closed ? closed_range(text, "<=>") : Comparison::parse(text, UINT32_MAX);
    }

    bool operator()(const Transaction &transaction) const {
        const auto &rpc = static_cast<const DcerpcTransaction &>(transaction);
        if (!rpc.call || !rpc.call->interface || rpc.call->interface->uuid != uuid)
            return false;
        if (rpc.message && !rpc.message->has_first_fragment && !takes_any_fragment)
            return false;
        const DcerpcInterface &interface = *rpc.call->interface;
        // Snort takes the version in a datagram for one number.
        const uint32_t high_bits = is_snort && rpc.call->activity ? interface.minor : 0;
        return !version || version->accepts(high_bits << 16 | interface.major);
    }
};

/// Snort 3 names each part, as in `uuid UUID, version <2, any_frag`. The others do not.
TransactionTest interface_test(std::string_view argument, Dialect dialect) {
    InterfaceTest test;
    test.is_snort = dialect != Dialect::suricata;
    const bool has_names = dialect == Dialect::snort3;
    for (std::string_view rest = trimmed(unquoted_argument(argument)); !rest.empty();) {
        std::string_view part = trimmed(ascii::take_until(rest, ','));
        if (part == "any_frag")
            test.takes_any_fragment = true;
        else if (!test.uuid && (!has_names || skip_prefix(part, "uuid")))
            test.set_uuid(part);
        else if (!has_names || skip_prefix(part, "version"))
            test.set_version(part);
        else
            throw std::invalid_argument(
                fmt::format("'{}' is not 'uuid', 'version' or 'any_frag'", part));
    }
    if (!test.uuid)
        throw std::invalid_argument("needs a UUID");
    return test;
}

TransactionTest opnum_test(std::string_view argument, Dialect dialect) {
    argument = trimmed(unquoted_argument(argument));
    std::vector<Comparison> ranges;
    if (dialect == Dialect::suricata && argument.find_first_of("<>!=") == 0) {
        ranges.push_back(Comparison::parse(argument, UINT16_MAX));
    } else {
        for (const std::string &word : words_in(argument))
            ranges.push_back(word.find('-') != std::string::npos
                                 ? closed_range(word, "-")
                                 : Comparison{short_number(word), short_number(word)});
    }
    if (ranges.empty())
        throw std::invalid_argument("needs numbers or ranges, such as '12,18-24'");
    return [ranges](const Transaction &transaction) {
        const auto &rpc = static_cast<const DcerpcTransaction &>(transaction);
        if (!rpc.call || !rpc.call->opnum)
            return false;
        return std::any_of(
            ranges.begin(), ranges.end(),
            [opnum = *rpc.call->opnum](const Comparison &range) { return range.accepts(opnum); });
    };
}

} // namespace

std::vector<TestSpec> dcerpc_tests() {
    constexpr EventNumbers messages = {dcerpc_event::request, dcerpc_event::response};
    constexpr Dialects snort = {Dialect::snort2, Dialect::snort3};
    constexpr std::string_view interface_meaning =
        "The interface of a call, and optionally its major version. With `any_frag`, it also holds "
        "for a message whose first fragment was not seen.";
    constexpr std::string_view opnum_meaning =
        "The operation of a call is among these numbers and ranges.";
    return {
        {{{"dcerpc.iface", "dce_iface"}, messages},
         interface_meaning,
         "367abb81-9844-35f1-ad32-98f038001003,>1",
         interface_test},
        {{{"dce_iface"}, messages, {Dialect::snort2}},
         interface_meaning,
         "367abb81-9844-35f1-ad32-98f038001003,>1",
         interface_test},
        {{{"dce_iface"}, messages, {Dialect::snort3}},
         interface_meaning,
         "uuid 367abb81-9844-35f1-ad32-98f038001003, version >1",
         interface_test},
        {{{"dcerpc.opnum", "dce_opnum"}, messages}, opnum_meaning, "12,18-24", opnum_test},
        {{{"dce_opnum"}, messages, snort}, opnum_meaning, "18-24", opnum_test},
    };
}

} // namespace weir::proto
