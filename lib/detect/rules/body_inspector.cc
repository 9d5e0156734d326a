#include "detect/rules/body_inspector.hh"

#include "base/ascii.hh"
#include "detect/rules/message_reader.hh"

namespace weir::detect::rules {

/// The body itself goes through the message's `decoded` window, and its transformed bytes through
/// the other one.
class BodyInspector::Reader final : public MessageReader {
  public:
    Reader(BodyInspector &owner, const MatchContext &context, const RuleGroup &group,
           Message &message)
        : MessageReader(owner._detector, context, group, &message), _owner(owner),
          _views(owner._views) {}

    void begin(const FieldSource &source, std::optional<Buffer> transforms) {
        Message &message = *_message;
        message.match_state.clear();
        message.match_state.group = &_group;
        message.match_state.generation = _detector.generation();
        message.wire.restart(0);
        message.decoded.restart(0);
        message.write_origin = 0;
        const BufferTable &buffers = _detector.index().set().buffers;
        message.transformer =
            transforms ? std::make_unique<StreamTransformer>(buffers[*transforms].transforms)
                       : nullptr;
        _context.transaction = source.transaction;
        _detector.begin(message.match_state, _context);
        _detector.read_head(message.match_state, message.head, source, _context);
    }

    void adopt_rules() {
        if (_message->match_state.generation == _detector.generation())
            return;
        _detector.renew(_message->match_state, _group);
        _detector.begin(_message->match_state, _context);
        scan_again();
    }

    void add(Bytes bytes, uint64_t offset, bool follows_gap) {
        Message &message = *_message;
        if (_group.reads_body) {
            if (follows_gap)
                skip_gap(message.decoded, offset);
            MessageReader::add(message.decoded, bytes);
        }
        if (follows_gap && message.transformer && message.transformer->needs_whole_body())
            message.transformer.reset();
        if (message.transformer) {
            if (follows_gap)
                skip_gap(message.wire, message.wire.end() + 1);
            add_transformed(message.transformer->add(bytes.text(), _detector.transform_scratch()));
        }
        scan();
        RoundPlan round_plan;
        round_plan.for_blockers = Assumption::greedy;
        if (!message.match_state.is_round_due())
            round_plan.rules = RoundPlan::Rules::urgent;
        if (round_plan.rules == RoundPlan::Rules::all || _detector.may_block(message.match_state))
            decide({Edge::open, Edge::open}, round_plan);
    }

    /// The file's name has come only now, so the rules that read it start again.
    void rename(const FieldSource &source) {
        _message->match_state.restart();
        _detector.read_head(_message->match_state, _message->head, source, _context);
    }

    void finish(Edge edge) {
        if (_message->transformer && edge == Edge::closed)
            add_transformed(_message->transformer->finish(_detector.transform_scratch()));
        scan();
        decide({edge, edge});
    }

  private:
    void add_transformed(std::string_view text) {
        MessageReader::add(_message->wire, ascii::bytes_of(text));
        _detector.check_transforms(_group, _context);
    }

    void before_round() override {
        _message->match_state.passed |= _owner._decide_leading(_context);
    }

    Interpretations interpretations_for(const ReadLimit &read_limit) override {
        const Message &message = *_message;
        _views.head = &message.head;
        _views[Buffer::raw] = _views.field(Buffer::raw);
        _views[Buffer::file] = _views[Buffer::client_body] = _views[Buffer::sent_file] =
            message.decoded.view(0, read_limit.body);
        _views[Buffer::transformed] = message.wire.view(0, read_limit.wire);
        return {{&_views}};
    }

    BodyInspector &_owner;
    Views &_views;
};

template <typename Visitor>
void BodyInspector::for_each_reader(const ParserCall &call, Body &body, Visitor &&visit) {
    MatchContext context = MatchContext::of(call, body.route.sender);
    context.file_name = body.file_name ? &*body.file_name : nullptr;
    for (Reading &reading : body.readings) {
        const RuleGroup *group = _detector.index().find_group(body.route, reading.transforms);
        if (!reading.message || !group)
            continue;
        Message *message = _messages.find(reading.message);
        if (!message) {
            _messages.release(reading.message);
            _detector.report_limit(Anomaly::state_evicted, *group, context);
            continue;
        }
        Reader reader(*this, context, *group, *message);
        visit(reader, reading);
        _messages.touch(reading.message);
    }
}

void BodyInspector::open(const ParserCall &call, BodyId id, const Route &route,
                         const FieldSource &source, uint64_t first_offset, bool reaches_end) {
    discard(call.event.slot, id);
    Body body{route, first_offset, reaches_end, 0, std::optional<std::string>(source.file_name),
              {}};
    for (const RoutedGroup &routed : _detector.index().groups_of(route.protocol))
        if (routed.route == route)
            _messages.acquire(body.readings.emplace_back(Reading{{}, routed.transforms}).message);
    if (body.readings.empty())
        return;
    for_each_reader(
        call, _bodies[{call.event.slot, id}] = std::move(body),
        [&](Reader &reader, const Reading &reading) { reader.begin(source, reading.transforms); });
}

void BodyInspector::add(const ParserCall &call, BodyId id, const Chunk &chunk) {
    const auto found = _bodies.find({call.event.slot, id});
    if (found == _bodies.end())
        return;
    Body &body = found->second;
    const uint64_t offset = body.first_offset + chunk.offset;
    const bool follows_gap = std::exchange(body.next_offset, offset + chunk.bytes.size) != offset;
    for_each_reader(call, body, [&](Reader &reader, const Reading &) {
        reader.adopt_rules();
        reader.add(chunk.bytes, offset, follows_gap);
    });
}

void BodyInspector::close(const ParserCall &call, BodyId id, const FileEnd &end) {
    const auto found = _bodies.find({call.event.slot, id});
    if (found == _bodies.end())
        return;
    Body &body = found->second;
    const bool is_renamed = !end.name.empty() && body.file_name != end.name;
    if (is_renamed)
        body.file_name = end.name;
    const bool is_whole = end.is_complete && end.gap == 0 && !end.has_loss && body.reaches_end;
    for_each_reader(call, body, [&](Reader &reader, const Reading &) {
        reader.adopt_rules();
        if (is_renamed)
            reader.rename({call.protocol, end.carrier, {}, end.name});
        reader.finish(is_whole ? Edge::closed : Edge::cut);
    });
    erase(found);
}

BodyInspector::Bodies::iterator BodyInspector::erase(Bodies::iterator body) {
    for (Reading &reading : body->second.readings) {
        if (Message *message = _messages.find(reading.message))
            message->empty();
        _messages.release(reading.message);
    }
    return _bodies.erase(body);
}

void BodyInspector::discard(uint32_t slot, BodyId id) {
    if (const auto found = _bodies.find({slot, id}); found != _bodies.end())
        erase(found);
}

void BodyInspector::forget(uint32_t slot) {
    for (auto body = _bodies.lower_bound({slot, 0});
         body != _bodies.end() && body->first.first == slot;)
        body = erase(body);
}

} // namespace weir::detect::rules
