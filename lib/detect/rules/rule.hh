// One rule of any dialect, as it was understood.
#pragma once

#include <algorithm>
#include <bitset>
#include <memory>
#include <tuple>
#include <vector>

#include "detect/rules/step.hh"
#include "detect/rules/value_set.hh"
#include "proto/probe_state.hh"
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
};

/// What a rule asks of a flow: its header, `ip_proto` and `flow`.
struct Header {
    std::bitset<256> protocols;
    Endpoint source;
    Endpoint destination;
    bool both_ways = false;
    std::optional<Direction> direction;
    std::optional<bool> established;
    uint8_t ip_version = 0; ///< 0 for both
    /// If there are any, the flow must speak one of these application protocols.
    ProtocolSet applications = 0;
    /// If there are any, the flow must speak some application protocol, and none of these.
    ProtocolSet excluded_applications = 0;
    /// Snort 3's `service`: in a flow that speaks one of these, the ports do not matter.
    ProtocolSet services = 0;

    /// The protocols whose parsers must run to tell whether a flow fits.
    ProtocolSet named_protocols() const {
        return excluded_applications != 0 ? ~ProtocolSet{0} : applications | services;
    }
    /// `spoken` has the flow's application protocols.
    bool covers(const Ends &ends, ProtocolSet spoken = 0) const {
        const bool has_service = (spoken & services) != 0;
        const auto leads = [&](const Endpoint &from, const Endpoint &to) {
            return (has_service ||
                    (to.ports->has(ends.destination_port) && from.ports->has(ends.source_port))) &&
                   from.hosts->has(ends.source) && to.hosts->has(ends.destination);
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
        good_checksum, ///< 1 or 0
        tcp_flags,
        seq,
        ack,
        window,
        mss,
        icmp_type,
        icmp_code,
        icmp_id,
        icmp_seq,
        icmp_mtu
    };
    Name name;
    Interval<int64_t> allowed{0, INT64_MAX};
    bool negated = false;
    uint32_t mask = UINT32_MAX;
    uint8_t protocol = 0; ///< whose checksum it tests, or 0 for that of the IPv4 header

    bool accepts(uint32_t value) const { return allowed.has(value & mask) != negated; }
};

/// A test of a number that grows with a flow.
struct FlowTest {
    enum class Name : uint8_t { stream_size, packets, bytes, age };
    enum class Sides : uint8_t { client, server, both, either };

    Name name;
    Sides sides;
    Comparison wanted;
};

/// `flowbits`, `flowint`, `xbits` or `hostbits`: a test or a change of something that has a name.
struct StateOption {
    enum class Verb : uint8_t {
        is_set,
        is_not_set,
        compare, ///< an integer, with `relation`
        set,
        set_only,
        unset,
        toggle,
        add,
        subtract
    };
    enum class Scope : uint8_t { flow, flow_integer, source, destination, pair };

    Verb verb = Verb::set;
    Scope scope = Scope::flow;
    bool any = false; ///< a test needs one of its bits, not all
    /// If it is empty, the option is for every bit of `group`. A name that is not that of a flowbit
    /// begins with its keyword and a space. A second integer is the operand.
    std::vector<std::string> names;
    std::string group; ///< if this is empty too, the option is for all bits
    /// The numbers of `names`, and those that `set_only` clears, once every rule is known.
    std::vector<uint32_t> bits, group_bits;
    uint32_t operand = 0;
    /// For `compare`: whether it holds for an integer below, at and above the operand.
    std::array<bool, 3> relation{};
    uint32_t seconds = 0; ///< for which a host's bit stays set

    bool is_test() const { return verb <= Verb::compare; }
    bool is_of_hosts() const { return scope >= Scope::source; }
};

/// What a rate is counted for, or a suppression looks at.
enum class Track : uint8_t { source, destination, either, pair, flow, rule };

/// `detection_filter`, `threshold` or `event_filter`.
struct Rate {
    enum class Kind : uint8_t { detection, limit, threshold, both };
    Kind kind = Kind::detection;
    Track track = Track::source;
    int64_t count = 0; ///< -1 lets everything through
    uint32_t seconds = 0;
};

struct Suppression {
    Track track = Track::source;
    std::shared_ptr<const HostSet> hosts;

    bool covers(const Ends &ends) const {
        return (track != Track::destination && hosts->has(ends.source)) ||
               (track != Track::source && hosts->has(ends.destination));
    }
};

/// The packets that follow an alert and are of interest too, until any of the limits is reached.
struct Tag {
    enum class Scope : uint8_t { flow, source, destination };

    Scope scope = Scope::flow;
    int64_t packets = INT64_MAX;
    int64_t bytes = INT64_MAX;
    int64_t seconds = 600;
};

/// Something that a parser finds, and on which a rule is evaluated.
struct Route {
    enum class Kind : uint8_t {
        transaction,  ///< that of `event`
        request_body, ///< with the transaction of `event`
        file          ///< with the transaction that carries it
    };

    Kind kind;
    uint8_t protocol; ///< its place in the registry
    Direction sender;
    uint8_t event; ///< 0 for a file

    auto parts() const { return std::tie(kind, protocol, sender, event); }
    bool operator<(const Route &other) const { return parts() < other.parts(); }
    bool operator==(const Route &other) const { return parts() == other.parts(); }
};

/// A keyword of `Schema::tests`, as one protocol reads it.
struct ProtocolTest {
    uint8_t protocol;
    TransactionTest passes;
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
    /// A rule that tests no more than addresses, or the application protocol, is evaluated on only
    /// one packet in each direction of a flow.
    enum class Once : uint8_t { no, on_first_packet, on_detection };

    Header header;
    Action action = Action::alert;
    bool silent = false;         ///< `noalert`
    bool is_quiet = false;       ///< it blocks without an alert
    bool alerts_on_pass = false; ///< it is a pass rule with the option `alert`
    bool passes_flow = false;    ///< it is a pass rule that silences the rest of its flow too
    bool bypasses = false;       ///< once it has matched, the flow is ignored
    /// It is evaluated on packets or on the messages of streams, and not only along its `routes`.
    bool reads_wire = true;
    /// It reads a buffer that only a parser fills, so a match shows that the flow has that protocol.
    bool reads_parser = false;
    /// Where only its `service` makes it apply, and not its ports, its raw steps read a request's body.
    bool reads_body_by_service = false;
    bool per_packet = false; ///< on TCP, it reads segments and not the stream
    /// It blocks any segment whatever its bytes, so it can leave one that has some to the stream.
    bool yields_to_stream = false;
    Once once = Once::no;
    bool monotone = true; ///< more bytes never undo a match
    bool changes_bits = false;
    bool changes_sets = false;     ///< it adds to a dataset or removes from one
    bool reads_byte_order = false; ///< that of a DCERPC message
    bool has_regex = false;
    bool position_dependent = false; ///< it depends on where a message starts or ends
    /// A content has bytes after a line feed, and the rule may match anywhere in a message.
    bool spans_lines = false;
    int64_t look_behind = 0; ///< how far its steps may go back from the cursor
    std::optional<FastPattern> fast;
    std::vector<FieldTest> fields;
    std::vector<Step> steps;
    std::vector<Chain> chains;
    std::vector<StateOption> state_options;
    std::vector<FlowTest> flow_tests;
    std::vector<Route> routes;
    std::vector<ProtocolTest> protocol_tests;
    std::optional<Buffer> body_transforms; ///< the table's entry for `Buffer::transformed`
    std::optional<Tag> tag;
    std::optional<Rate> detection_filter;
    std::optional<Rate> event_filter;
    std::vector<Suppression> suppressions;
    Signature signature;
    Place place;

    bool blocks() const { return action >= Action::drop && !silent; }
    bool tests_bits() const {
        return std::any_of(state_options.begin(), state_options.end(),
                           [](const StateOption &option) { return option.is_test(); });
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
