#include "detect/rules/transaction_inspector.hh"

#include <algorithm>

#include "detect/rules/keywords/protocol_keywords.hh"

namespace weir::detect::rules {
namespace {

/// The byte order of a DCERPC message.
bool is_little_endian(const Transaction &transaction) {
    struct Flag final : FieldValue {
        void flag(bool value) override { is_set = value; }
        void number(uint64_t) override {}
        void text(std::string_view) override {}
        bool is_set = false;
    } order;
    if (const FieldSpec *field = transaction.schema->find_field("little_endian"))
        field->get(transaction, order);
    return order.is_set;
}

} // namespace

void TransactionInspector::on_transaction(const ParserCall &call, uint32_t event,
                                          const Transaction &transaction) {
    const std::optional<Direction> sender = proto::protocols()[call.protocol]->events[event].sender;
    if (!sender)
        return;
    Route route{Route::Kind::transaction, call.protocol, *sender, static_cast<uint8_t>(event)};
    if (const RuleGroup *group = _detector.index().find_group(route, std::nullopt)) {
        MatchContext context = MatchContext::of(call, *sender);
        context.transaction = context.evidence = &transaction;
        inspect(*group, context);
    }
    route.kind = Route::Kind::request_body;
    if (transaction.body_stream != own_stream)
        open(call, transaction.body_stream, route, {call.protocol, &transaction}, {});
}

void TransactionInspector::inspect(const RuleGroup &group, const MatchContext &context) {
    _match_state.clear();
    _match_state.group = &group;
    _detector.begin(_match_state, context);
    _detector.read_head(_match_state, _head, {context.parser.value_or(0), context.transaction},
                        context);
    if (!_match_state.active && group.literals.empty())
        return;
    const View raw = raw_view(context);
    _detector.add_bytes(_match_state, _head.size() + raw.bytes.size);
    _detector.collect(_match_state, group.literals, raw, context);
    if (!_match_state.active)
        return;
    _views.head = &_head;
    _views.head_end = raw.at + raw.bytes.size;
    _views[Buffer::raw] = raw;
    _views.is_little_endian = group.reads_byte_order && is_little_endian(*context.transaction);
    if (!group.passes.empty())
        _detector.decide(_match_state, {{&_views}}, {RoundPlan::Rules::passing}, context);
    _match_state.passed |=
        context.packet ? _decide_leading_in_datagram(context) : _streams.decide_leading(context);
    _views[Buffer::raw] = raw_view(context); // the window may have moved
    _detector.decide(_match_state, {{&_views}}, {}, context);
}

/// The datagram, or what the transaction's sender has sent of its present turn.
View TransactionInspector::raw_view(const MatchContext &context) {
    if (context.packet)
        return {context.packet->payload};
    return _streams.turn_so_far(context.event, context.direction, _joined);
}

void TransactionInspector::on_file(const ParserCall &call, StreamId file, const FileInfo &info) {
    if (!info.is_refused)
        open(call, file, {Route::Kind::file, call.protocol, info.direction, 0},
             {call.protocol, info.carrier, {}, info.name}, info);
}

void TransactionInspector::open(const ParserCall &call, StreamId stream, const Route &route,
                                FieldSource source, const FileInfo &info) {
    const RuleIndex &index = _detector.index();
    const std::vector<RoutedGroup> &groups = index.groups_of(route.protocol);
    if (std::any_of(groups.begin(), groups.end(), [&](const RoutedGroup &routed) {
            return routed.route == route && index.group(routed).reads_raw;
        }))
        source.raw = raw_view(MatchContext::of(call, route.sender)).bytes;
    _streams.bodies().open(call, stream, route, source, info.range ? info.range->start : 0,
                           !info.range || info.range->end + 1 == info.total_size);
}

bool TransactionInspector::must_block(const ParserCall &call, Anomaly anomaly) {
    const RuleIndex &index = _detector.index();
    const std::vector<RoutedGroup> &groups = index.groups_of(call.protocol);
    const bool hides_only_body =
        anomaly == Anomaly::bad_encoding && (protocols_named("http") >> call.protocol & 1) != 0;
    return std::any_of(groups.begin(), groups.end(), [&](const RoutedGroup &routed) {
        const Route &route = routed.route;
        const bool is_affected = !hides_only_body || (route.kind != Route::Kind::transaction &&
                                                      route.sender == call.event.direction);
        MatchContext context = MatchContext::of(call, route.sender);
        context.direction = route.sender;
        return is_affected && _detector.has_guard_for(index.group(routed), context);
    });
}

} // namespace weir::detect::rules
