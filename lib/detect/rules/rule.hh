// One of Snort's rules, as it was understood.
#pragma once

#include <algorithm>
#include <bitset>
#include <memory>
#include <vector>

#include "detect/rules/step.hh"
#include "detect/rules/value_set.hh"
#include "weir/event.hh"

namespace weir::detect::rules {

using RuleId = uint32_t;

enum class Action : uint8_t { alert, log, pass, drop, silent_drop, reject };

/// The addresses and ports of a packet, or of one direction of a flow.
struct Ends {
    Host source = 0;
    Host destination = 0;
    uint16_t source_port = 0;
    uint16_t destination_port = 0;

    Ends() = default;
    /// `sender` indexes the key's ends.
    Ends(const FlowKey &key, unsigned sender)
        : source(host_of({key.address[sender], key.ip_version})),
          destination(host_of({key.address[sender ^ 1], key.ip_version})),
          source_port(key.port[sender]), destination_port(key.port[sender ^ 1]) {}
};

struct Endpoint {
    std::shared_ptr<const HostSet> hosts;
    std::shared_ptr<const PortSet> ports;

    bool has(Host host, uint16_t port) const { return ports->has(port) && hosts->has(host); }
};

/// What a rule asks of a flow: its header, `ip_proto` and `flow`.
struct Header {
    std::bitset<256> protocols;
    Endpoint source;
    Endpoint destination;
    bool both_ways = false;
    std::optional<Direction> direction;
    std::optional<bool> established;

    bool covers(const Ends &ends) const {
        const auto leads = [&](const Endpoint &from, const Endpoint &to) {
            return from.has(ends.source, ends.source_port) &&
                   to.has(ends.destination, ends.destination_port);
        };
        return leads(source, destination) || (both_ways && leads(destination, source));
    }
};

/// A test of one number in a packet's headers.
struct FieldTest {
    enum class Name : uint8_t {
        ttl,
        tos,
        id,
        fragment_bits,
        fragment_offset,
        ip_options, ///< a bit for each option's number
        same_ip,
        reassembled,
        tcp_flags,
        seq,
        ack,
        window,
        icmp_type,
        icmp_code,
        icmp_id,
        icmp_seq
    };
    Name name;
    Interval<int64_t> allowed{0, INT64_MAX};
    bool negated = false;
    uint32_t mask = UINT32_MAX;

    bool accepts(uint32_t value) const { return allowed.has(value & mask) != negated; }
};

struct Flowbits {
    enum class Verb : uint8_t { is_set, is_not_set, set, set_only, unset, toggle };
    Verb verb = Verb::set;
    bool any = false;               ///< a test needs one of its bits, not all
    std::vector<std::string> names; ///< if empty, the option is for every bit of `group`
    std::string group;              ///< if this is empty too, the option is for all bits
    /// The numbers of `names`, and those that `set_only` clears, once every rule is known.
    std::vector<uint32_t> bits, group_bits;

    bool is_test() const { return verb <= Verb::is_not_set; }
};

/// `detection_filter`, `threshold` or `event_filter`.
struct Rate {
    enum class Kind : uint8_t { detection, limit, threshold, both };
    Kind kind = Kind::detection;
    bool by_source = true;
    int64_t count = 0; ///< -1 lets everything through
    uint32_t seconds = 0;
};

struct Suppression {
    bool by_source = true;
    std::shared_ptr<const HostSet> hosts;
};

/// The literal that Hyperscan looks for on a rule's behalf: a part of one of its contents.
struct FastPattern {
    size_t step = 0;
    size_t offset = 0;
    size_t size = 0;
};

struct Place {
    std::string file;
    size_t line = 0;
};

struct Rule {
    Header header;
    Action action = Action::alert;
    bool silent = false;     ///< `flowbits:noalert`
    bool per_packet = false; ///< on TCP, it reads segments and not the stream
    bool monotone = true;    ///< more bytes never undo a match
    bool changes_bits = false;
    bool has_regex = false;
    bool position_dependent = false; ///< it depends on where a message starts or ends
    /// A content has bytes after a line feed, and the rule may match anywhere in a message.
    bool spans_lines = false;
    int64_t look_behind = 0; ///< how far its steps may go back from the cursor
    std::optional<FastPattern> fast;
    std::vector<FieldTest> fields;
    std::vector<Step> steps;
    std::vector<Chain> chains;
    std::vector<Flowbits> flowbits;
    std::optional<Rate> detection_filter;
    std::optional<Rate> event_filter;
    std::vector<Suppression> suppressions;
    Signature signature;
    Place place;

    bool blocks() const { return action >= Action::drop && !silent; }
    bool tests_bits() const {
        return std::any_of(flowbits.begin(), flowbits.end(),
                           [](const Flowbits &option) { return option.is_test(); });
    }
    /// Only rules for which this holds are evaluated on the single fragments of a datagram.
    bool tests_fragments() const {
        return std::any_of(fields.begin(), fields.end(), [](const FieldTest &test) {
            return test.name == FieldTest::Name::fragment_bits ||
                   test.name == FieldTest::Name::fragment_offset;
        });
    }
};

} // namespace weir::detect::rules
