#include "proto/app_layer.hh"

#include "base/prefetch.hh"
#include "proto/parser_context.hh"
#include "proto/segment_order.hh"

namespace weir::proto {
namespace {

/// The memory is half for unfinished messages and half for summaries. Rules need no summaries, so a
/// parser that they read may use all of it for messages.
ParserLimits limits_for(const LayerSetup::Use &use, const Options &options) {
    constexpr unsigned memory_percent = 40;
    const ParserSettings settings = use.settings.value_or(ParserSettings());
    const uint64_t memory = options.memory_limit(settings.memory, memory_percent);
    ParserLimits limits;
    limits.memory = use.has_stream_listener ? memory : memory / 2;
    limits.summary_memory = memory / 2;
    limits.head_size = settings.head_size;
    limits.inflate_size = settings.inflate_size;
    limits.inflate_ratio = settings.inflate_ratio;
    limits.is_inline = options.flows.forwarding;
    if (limits.is_inline)
        limits.search_depth = UINT64_MAX;
    return limits;
}

/// Calls `visit` with the number of each protocol in the set.
template <typename Visitor>
void for_each_number(ProtocolSet set, Visitor &&visit) {
    for (; set != 0; set &= set - 1)
        visit(static_cast<unsigned>(__builtin_ctz(set)));
}

} // namespace

AppLayer::AppLayer(const LayerSetup &setup, const Options &options)
    : _has_stack(options.stack != nullptr), _streams(options.flows.capacity),
      _expected_flows(options.memory_share(2)) {
    install(setup, [&](size_t number) {
        return limits_for(setup.protocols.at(protocols()[number]), options);
    });
}

void AppLayer::stand_in_for(const Subscriber &successor) {
    const auto &other = dynamic_cast<const AppLayer &>(successor);
    install(other._setup, [&](size_t number) { return other._protocols[number].budget->limits; });
    _clients.clear();
    _has_summary_client = false;
    _expected_count = 0;
}

/// A protocol's number is its place in the registry, so it stays the same when the setup changes.
void AppLayer::install(const LayerSetup &setup, const std::function<ParserLimits(size_t)> &limits) {
    _setup = setup;
    _stream_protocols = _datagram_protocols = _early_segment_protocols = _announced_protocols = 0;
    for (size_t number = 0; number < protocols().size(); ++number) {
        const Protocol *protocol = protocols()[number];
        if (number == _protocols.size())
            _protocols.push_back({protocol, nullptr, Slab(protocol->parser.size)});
        if (setup.protocols.count(protocol) == 0)
            continue;
        if (!_protocols[number].budget)
            _protocols[number].budget = &add_budget(limits(number), setup.protocols.at(protocol));
        const ProtocolSet bit = 1U << number;
        _announced_protocols |= protocol->announced_by ? bit : 0;
        _stream_protocols |= setup.has_streams && protocol->reads_streams ? bit : 0;
        _datagram_protocols |= setup.has_datagrams && protocol->reads_datagrams ? bit : 0;
        _early_segment_protocols |= setup.has_streams && protocol->reads_early_segments ? bit : 0;
    }
}

/// The protocols that have no `MEMORY` of their own take together no more than one of them may.
ParserBudget &AppLayer::add_budget(ParserLimits limits, const LayerSetup::Use &use) {
    const bool has_own_memory = use.settings && use.settings->memory != 0;
    limits.pools = has_own_memory ? nullptr : &_pools;
    if (!has_own_memory)
        _pools.allow(limits.memory + limits.summary_memory);
    return _budgets.emplace_back(limits);
}

AppLayer::~AppLayer() {
    for (uint32_t slot = 0; slot < _slots_used; ++slot)
        forget(slot);
}

void AppLayer::add_client(NodeId node, Subscriber &subscriber) {
    auto &client = dynamic_cast<LayerClient &>(subscriber);
    client._layer = this;
    ProtocolSet read = 0;
    for (const Protocol *protocol : client._protocols)
        read |= set_of(*protocol);
    std::vector<std::vector<std::optional<uint32_t>>> branches(_protocols.size());
    for_each_number(read, [&](unsigned number) {
        const Protocol &protocol = *_protocols[number].protocol;
        for (uint32_t event = 0; event < protocol.events.size(); ++event)
            branches[number].push_back(client.branch_of(protocol, event));
    });
    for (const Protocol *protocol : client._protocols)
        for_each_number(protocol->prerequisite() ? set_of(*protocol->prerequisite()) : 0,
                        [&](unsigned number) {
                            read |= 1U << number;
                            branches[number].resize(protocol->prerequisite()->events.size());
                        });
    _has_summary_client |= !client.has_stream_listener();
    _clients.push_back(
        {node, &client, read, std::move(branches), client.has_stream_listener(), nullptr, 0});
}

[[gnu::flatten]] void AppLayer::handle(const Event &event, Control &control) {
    if (!concerns(event))
        return;
    _pools.enforce(); // here, where no parser or subscriber is using what it evicts
    pass_on_expectations();
    begin_event(event, control);
    if (event.kind == EventKind::data) {
        read_chunk(event.direction, event.chunk);
    } else if (event.kind == EventKind::close) {
        read_close(event.direction, event.chunk);
    } else if (event.kind == EventKind::end) {
        call_parsers(_wanted, [](Parser &parser, Context &context) { parser.end(context); });
    } else if (event.flow->key.protocol == protocol::udp) {
        read_datagram(*event.packet);
    } else if (event.flow->tracked) {
        read_early_segment();
    }
    end_event();
}

/// Most packets have nothing for a parser, and are turned away before any state is touched.
bool AppLayer::concerns(const Event &event) const {
    if (event.kind != EventKind::packet)
        return true;
    if (event.flow->key.protocol != protocol::tcp || !_setup.has_streams)
        return event.hook == _setup.datagram_hook || _datagram_protocols == 0;
    return event.hook == Hook::receiver && event.flow->tracked && lies_beyond_hole(event);
}

void AppLayer::begin_event(const Event &event, Control &control) {
    _event = &event;
    _control = &control;
    _stream = &_streams[event];
    _slots_used = std::max(_slots_used, event.slot + 1);
    _active.clear();
    ProtocolSet listened_to = 0;
    ProtocolSet summarised = 0;
    _has_reached_copy_limit = false;
    for (Client &client : _clients) {
        if (!control.act_for(client.node) ||
            (client.has_listener && !starts_listening(client, event, control)))
            continue;
        _active.push_back(&client);
        listened_to |= client.listened_to;
        summarised |= client.has_listener ? 0 : client.protocols;
    }
    _listened_to = listened_to;
    _summarised = summarised;
    _wanted = listened_to | summarised;
}

/// Returns false if the client has no use for this event.
bool AppLayer::starts_listening(Client &client, const Event &event, Control &control) {
    LayerClient &subscriber = *client.subscriber;
    const bool is_of_stream = event.kind == EventKind::data || event.kind == EventKind::close;
    client.listener = is_of_stream ? subscriber.before_parsing(event, control) : nullptr;
    if (!client.listener && !parses_datagram(event, subscriber))
        return false;
    client.listened_to = client.protocols & subscriber._transactions->protocols();
    for_each_number(client.listened_to & _announced_protocols, [&](unsigned number) {
        client.listened_to |= set_of(*_protocols[number].protocol->announced_by);
    });
    return true;
}

void AppLayer::end_event() {
    const bool is_over = _event->kind == EventKind::end;
    const bool frees_clients = _summarised != 0 && !_setup.is_nested && !is_over && is_exhausted();
    for (const Client *client : _active) {
        if (client->listener) {
            _control->act_for(client->node);
            client->listener->after_parsing();
        } else if (client->has_listener) {
            _control->act_for(client->node);
            client->subscriber->after_datagram(*_event, *_control);
        } else if (frees_clients) {
            _control->unsubscribe(client->node);
        }
    }
    if (is_over && _setup.is_nested)
        retire_nested_stream();
    else if (!_has_summary_client && _stream->is_closed[to_server] && _stream->is_closed[to_client])
        free_parsers(*_stream); // a closed flow may stay in the table for long
}

// Upgrades cut a chunk into sections. The parsers that follow the upgrading one in the registry
// get those one at a time, as they would if each had come in a segment of its own.
void AppLayer::read_chunk(Direction direction, Chunk chunk) {
    // A filter above may have left bytes out.
    chunk.gap = chunk.gap_after(_stream->next[direction]);
    _upgrades.clear();
    read_section(direction, chunk, 0);
    if (!_upgrades.empty())
        read_tunnels(direction, chunk);
    _stream->next[direction] = chunk.offset + chunk.bytes.size;
}

[[gnu::noinline]] void AppLayer::read_tunnels(Direction direction, const Chunk &chunk) {
    const uint64_t end = chunk.offset + chunk.bytes.size;
    for (size_t section = 0; section < _upgrades.size(); ++section) {
        const uint64_t begin = std::clamp(_upgrades[section], chunk.offset, end);
        _stream->probe.start_again(direction);
        call_parsers(_stream_protocols,
                     [&](Parser &parser, Context &) { parser.tunnel_begins(direction); });
        if (begin < std::min(end, section_end(section + 1)))
            read_section(direction, {chunk.bytes.after(begin - chunk.offset), begin, 0},
                         section + 1);
    }
}

/// `rest` runs from the start of the section to the end of the chunk.
void AppLayer::read_section(Direction direction, const Chunk &rest, size_t section) {
    const auto known_part = [&] {
        const uint64_t end = std::max(section_end(section), rest.offset);
        return Chunk{rest.bytes.first(end - rest.offset), rest.offset, rest.gap};
    };
    const Chunk probed = known_part();
    const ProbeState::Question question = _stream->probe.next_chunk(
        direction, probed, is_midstream(), _wanted & _stream_protocols & ~_stream->started);
    const ProtocolSet started =
        question.protocols == 0 ? 0 : start_parsers(question, direction, probed.bytes);
    const ProtocolSet joins_late = question.kind == Opening::midstream ? started : 0;

    call_parsers(_stream_protocols, [&](Parser &parser, Context &context) {
        Chunk part = known_part();
        uint64_t &given = parser._offsets[direction];
        if (given > part.offset || part.bytes.empty())
            return;
        if (given != 0 || (joins_late >> parser._protocol & 1) != 0)
            part.gap = part.offset - given;
        given = part.offset + part.bytes.size;
        parser.data(direction, part, context);
    });
}

/// A parser may find the end of a section while it reads the section.
uint64_t AppLayer::section_end(size_t section) const {
    return section < _upgrades.size() ? _upgrades[section] : UINT64_MAX;
}

[[gnu::noinline]] void AppLayer::read_close(Direction direction, Chunk end) {
    end.gap = end.gap_after(_stream->next[direction]);
    call_parsers(_stream_protocols,
                 [&](Parser &parser, Context &context) { parser.close(direction, end, context); });
    _stream->is_closed[direction] = true;
}

[[gnu::noinline]] void AppLayer::read_datagram(const Packet &packet) {
    if (packet.payload.empty() || _datagram_protocols == 0)
        return;
    const Direction direction = _event->direction;
    if (const ProtocolSet candidates = _wanted & _datagram_protocols & ~_stream->started)
        start_parsers(_stream->probe.next_datagram(candidates), direction, packet.payload);
    const bool is_whole = packet.payload.size == packet.payload_length;
    call_parsers(_datagram_protocols, [&](Parser &parser, Context &context) {
        parser.datagram(direction, packet.payload, is_whole, context);
    });
}

// The bytes that a probe needs have not come yet, so a parser is started in case they fit.
[[gnu::noinline]] void AppLayer::read_early_segment() {
    for_each_number(_wanted & _early_segment_protocols & ~_stream->started &
                        ~_stream->probe.ruled_out(_event->direction),
                    [&](unsigned number) { start_parser(number); });
    call_parsers(_early_segment_protocols,
                 [](Parser &parser, Context &context) { parser.early_segment(context); });
}

/// Returns the protocols whose parsers it has started.
[[gnu::noinline]] ProtocolSet AppLayer::start_parsers(const ProbeState::Question &question,
                                                      Direction direction, Bytes bytes) {
    const Opening opening{question.kind, direction, bytes, question.number, *_event->flow};
    for_each_number(question.protocols, [&](unsigned number) {
        const Protocol &protocol = *_protocols[number].protocol;
        const bool is_unannounced =
            protocol.announced_by && !_expected_flows.has(opening.flow, protocol, _event->time);
        const Probe answer = is_unannounced ? Probe::no : protocol.probe(opening);
        if (answer == Probe::yes)
            start_parser(number);
        else if (answer == Probe::no && question.kind == Opening::datagram)
            _stream->probe.rule_out(1U << number);
        else if (answer == Probe::no)
            _stream->probe.rule_out(direction, 1U << number);
    });
    return question.protocols & _stream->started;
}

void AppLayer::start_parser(unsigned number) {
    Installed &installed = _protocols[number];
    Context context(*this, number, nullptr);
    Parser &parser = *installed.protocol->parser.construct(installed.memory.allocate(), context);
    parser._protocol = number;
    Parser **place = &_stream->parsers;
    while (*place && (*place)->_protocol < number)
        place = &(*place)->_next;
    parser._next = std::exchange(*place, &parser);
    _stream->started |= 1U << number;
}

template <typename Call>
void AppLayer::call_parsers(ProtocolSet protocols, Call &&call) {
    for (Parser *parser = _stream->parsers; parser; parser = parser->_next) {
        if (parser->_is_finished || ((protocols & _wanted) >> parser->_protocol & 1) == 0)
            continue;
        Context context(*this, parser->_protocol, parser);
        call(*parser, context);
        if (_protocols[parser->_protocol].budget->counters.has_any())
            pass_on_counts(parser->_protocol);
    }
    if (_to_remove != 0)
        remove_ruled_out();
}

[[gnu::noinline]] void AppLayer::pass_on_counts(unsigned number) {
    const ParserCounters counts = std::exchange(_protocols[number].budget->counters, {});
    for (const Client *client : _active)
        if (((client->has_listener ? client->listened_to : client->protocols) >> number & 1) != 0)
            client->subscriber->_counters += counts;
}

[[gnu::noinline]] void AppLayer::remove_ruled_out() {
    const ProtocolSet removed = std::exchange(_to_remove, 0);
    for (Parser **place = &_stream->parsers; *place;) {
        if ((removed >> (*place)->_protocol & 1) != 0)
            destroy(*std::exchange(*place, (*place)->_next));
        else
            place = &(*place)->_next;
    }
    _stream->started &= ~removed;
}

/// Whether no parser of the clients without a listener is running, and none can be started.
bool AppLayer::is_exhausted() const {
    for (const Parser *parser = _stream->parsers; parser; parser = parser->_next)
        if (!parser->_is_finished &&
            (parser->_is_confirmed || (_summarised >> parser->_protocol & 1) != 0))
            return false;
    const uint8_t transport = _event->flow->key.protocol;
    const ProtocolSet possible =
        (transport == protocol::tcp || _has_stack ? _stream_protocols : 0) |
        (transport == protocol::udp ? _datagram_protocols : 0);
    return (_summarised & possible & ~_stream->started & ~_stream->probe.ruled_out()) == 0;
}

/// A nested layer has no use for the entry of the flow's own stream, so that keeps the latest parsers
/// which had found their protocol, for the flow's record.
[[gnu::noinline]] void AppLayer::retire_nested_stream() {
    bool has_confirmed = false;
    for (const Parser *parser = _stream->parsers; parser; parser = parser->_next)
        has_confirmed |= parser->_is_confirmed;
    if (has_confirmed)
        std::swap(*_stream, _streams.own(_event->slot));
    free_parsers(*_stream);
    _streams.erase(*_event);
}

void AppLayer::forget(uint32_t slot) {
    if (slot >= _slots_used) // leave untouched memory untouched
        return;
    _streams.for_each(slot, [&](Stream &stream) { free_parsers(stream); });
    _streams.forget(slot);
}

SlotArray AppLayer::hot_state() const {
    return _setup.is_nested ? SlotArray() : _streams.own_array();
}

void AppLayer::expect_data(uint32_t slot, Direction direction) const {
    constexpr size_t usual_parser_size = 4 * cache_line;
    if (const Parser *parser = _streams.own(slot).parsers)
        prefetch_lines(parser, usual_parser_size);
    if (_expected_count < _expected.size())
        _expected[_expected_count++] = {slot, direction};
}

/// What `expect_data` has asked for is in the cache by now, so what that points to can be fetched.
void AppLayer::pass_on_expectations() {
    for (size_t at = 0; at < _expected_count; ++at) {
        const auto [slot, direction] = _expected[at];
        for (const Client &client : _clients)
            if (client.has_listener)
                client.subscriber->expect_parsing(slot, direction);
        if (const Parser *parser = _streams.own(slot).parsers)
            parser->expect_data(direction);
    }
    _expected_count = 0;
}

const Transaction *AppLayer::current_transaction(uint32_t slot, ProtocolSet protocols,
                                                 Direction direction, Arena &arena) const {
    Transaction *innermost = nullptr;
    for (const Parser *parser = _streams.own(slot).parsers; parser; parser = parser->_next) {
        if ((protocols >> parser->_protocol & 1) == 0)
            continue;
        if (Transaction *current = parser->current_transaction(direction, arena)) {
            current->schema = _protocols[parser->_protocol].protocol;
            current->source = this;
            innermost = current;
        }
    }
    return innermost;
}

const Transaction *AppLayer::summary(uint32_t slot, const Protocol &protocol) const {
    const Parser *parser = find_parser(_streams.newest(slot), protocol);
    if (!parser || !parser->_is_confirmed)
        parser = find_parser(_streams.own(slot), protocol);
    return parser ? parser->summary() : nullptr;
}

ParserPosition AppLayer::position(uint32_t slot, const Protocol &protocol,
                                  Direction direction) const {
    const Stream &stream = _streams.own(slot);
    if (const Parser *parser = find_parser(stream, protocol))
        return parser->position(direction);
    ParserPosition position;
    position.is_ruled_out = (stream.probe.ruled_out(direction) & set_of(protocol)) != 0;
    return position;
}

/// If neither end's SYN was seen, a connection's streams may begin inside a message.
bool AppLayer::is_midstream() const {
    const auto &ends = _event->flow->tcp;
    return !_setup.is_nested && !_stream->is_upgraded &&
           ((ends[to_server].flags | ends[to_client].flags) & tcp_flag::syn) == 0;
}

const Parser *AppLayer::find_parser(const Stream &stream, const Protocol &protocol) const {
    const Parser *parser = stream.parsers;
    while (parser && _protocols[parser->_protocol].protocol != &protocol)
        parser = parser->_next;
    return parser;
}

ProtocolSet AppLayer::set_of(const Protocol &protocol) const {
    for (size_t number = 0; number < _protocols.size(); ++number)
        if (_protocols[number].protocol == &protocol)
            return 1U << number;
    return 0;
}

void AppLayer::destroy(Parser &parser) {
    Slab &memory = _protocols[parser._protocol].memory;
    void *object = dynamic_cast<void *>(&parser);
    parser.~Parser();
    memory.release(object);
}

[[gnu::noinline]] void AppLayer::free_parsers(Stream &stream) {
    while (stream.parsers)
        destroy(*std::exchange(stream.parsers, stream.parsers->_next));
}

} // namespace weir::proto
