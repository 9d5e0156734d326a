#include "proto/http2/streams.hh"

namespace weir::proto {

Http2Side &Http2Streams::Stream::change(Direction sender) {
    if (exchange.use_count() > 1)
        exchange = std::make_shared<Http2Exchange>(*exchange);
    return exchange->sides[sender];
}

Http2Detail &Http2Streams::Stream::detail(Direction sender, Http2Call &call) const {
    return call.context.arena().make<Http2Detail>(exchange, sender);
}

void Http2Streams::add_data(Direction sender, uint32_t id, uint64_t lost, std::string_view bytes,
                            Http2Call &call) {
    Stream &stream = find_or_begin(id, sender, call);
    note_frame(stream, sender, Http2Frame::data);
    if (!stream.bodies[sender])
        begin_headless_body(stream, sender, call);
    if (lost != 0)
        stream.bodies[sender]->skip(lost);
    stream.bodies[sender]->add(bytes, body_call(stream, sender, call));
    weigh(stream);
}

void Http2Streams::end_data_frame(Direction sender, const Http2Frame &frame, Http2Call &call) {
    Stream &stream = find_or_begin(frame.stream, sender, call);
    note_frame(stream, sender, Http2Frame::data);
    if (frame.has(Http2Frame::end_stream)) {
        end_body(stream, sender, Http2Body::End::complete, call);
        stream.has_ended[sender] = true;
    }
    remove_or_weigh(stream, call);
}

// A frame of the connection is a transaction of its own, and so is one of a stream that is over.
void Http2Streams::add_control_frame(Direction sender, const Http2Frame &frame, Bytes content,
                                     Http2Call &call) {
    const uint32_t id = frame.stream;
    const bool is_alone = id == 0 || (id <= _highest[id % 2] && _streams.count(id) == 0);
    Stream alone = is_alone ? begin(id, call) : Stream();
    Stream &stream = is_alone ? alone : find_or_begin(id, sender, call);
    note_frame(stream, sender, frame.type);
    stream.change(sender).add_control_frame(frame, content);
    if (is_alone)
        raise_end(stream, call);
    else if (frame.type == Http2Frame::rst_stream && !stream.has_reset[sender])
        reset(stream, sender, call);
    else
        weigh(stream);
}

void Http2Streams::reset(Stream &stream, Direction sender, Http2Call &call) {
    const uint32_t id = stream.exchange->stream;
    end_body(stream, sender, Http2Body::End::cut, call);
    raise_frames(stream, sender, call);
    stream.has_reset[sender] = stream.has_ended[sender] = true;
    remove_or_weigh(stream, call);
    if (_streams.count(id) == 0)
        return;
    _reset_streams.push_back(id);
    if (_reset_streams.size() > most_reset_streams) {
        remove(_reset_streams.front(), call);
        _reset_streams.erase(_reset_streams.begin());
    }
}

void Http2Streams::cut_bodies(Direction sender, Http2Body::End how, Http2Call &call) {
    for (auto &[id, stream] : _streams) {
        if (stream.bodies[sender]) {
            end_body(stream, sender, how, call);
            weigh(stream);
        }
    }
}

void Http2Streams::end_all(Http2Call &call) {
    while (!_streams.empty())
        remove(_streams.begin()->first, call);
}

std::shared_ptr<const Http2Exchange> Http2Streams::latest(Direction sender) const {
    const auto found = _streams.find(_latest[sender]);
    return found != _streams.end() ? found->second.exchange : _last_ended;
}

void Http2Streams::list_outputs(Http2OpenOutputs &outputs) const {
    for (const auto &[id, stream] : _streams)
        for (const std::unique_ptr<Http2Body> &body : stream.bodies)
            if (body)
                body->list_outputs(outputs);
}

Http2Streams::Stream Http2Streams::begin(uint32_t id, Http2Call &call) {
    Stream stream;
    stream.exchange = std::make_shared<Http2Exchange>(Http2Exchange{id, _count++, call.client, {}});
    return stream;
}

Http2Streams::Stream &Http2Streams::find_or_begin(uint32_t id, Direction sender, Http2Call &call) {
    _latest[sender] = id;
    if (const auto found = _streams.find(id); found != _streams.end())
        return found->second;
    make_room(call);
    return _streams.emplace(id, begin(id, call)).first->second;
}

// Where only one direction is captured no stream ever ends, so one is given up sooner.
void Http2Streams::make_room(Http2Call &call) {
    constexpr size_t most_kept_one_sided = 256;
    const bool is_one_sided = call.offsets[to_server] == 0 || call.offsets[to_client] == 0;
    if (_streams.size() < (is_one_sided ? most_kept_one_sided : most_streams))
        return;
    const auto &[id, oldest] = *_streams.begin();
    const bool has_body = oldest.bodies[to_server] || oldest.bodies[to_client];
    if (has_body && _streams.size() < most_streams)
        return;
    call.tools.counters.pipeline_limited += has_body || !is_one_sided;
    if (has_body)
        call.context.report_uninspected(Anomaly::message_limit);
    else if (!is_one_sided)
        call.context.report(Anomaly::message_limit);
    remove(id, call);
}

void Http2Streams::note_frame(Stream &stream, Direction sender, uint8_t type) {
    if (!stream.exchange->sides[sender].frame_types.test(type))
        stream.change(sender).frame_types.set(type);
}

Http2BodyCall Http2Streams::body_call(const Stream &stream, Direction sender, Http2Call &call) {
    return {call.context, call.tools, call.offsets[sender], call.decompressed[sender],
            [&stream, sender, &call]() -> HttpDetail & { return stream.detail(sender, call); }};
}

void Http2Streams::end_body(Stream &stream, Direction sender, Http2Body::End how, Http2Call &call) {
    if (const std::unique_ptr<Http2Body> body = std::move(stream.bodies[sender]))
        body->end(how, body_call(stream, sender, call));
}

void Http2Streams::raise_frames(const Stream &stream, Direction sender, Http2Call &call) {
    const uint32_t event =
        sender == to_server ? http2_event::client_frames : http2_event::server_frames;
    if (stream.exchange->sides[sender].frame_types.any() && !stream.has_reset[sender] &&
        call.context.wanted(event))
        call.context.raise(event, stream.detail(sender, call));
}

void Http2Streams::raise_end(Stream &stream, Http2Call &call) {
    for (const Direction sender : {to_server, to_client}) {
        end_body(stream, sender, Http2Body::End::cut, call);
        raise_frames(stream, sender, call);
    }
    if (!stream.exchange->is_worth_logging() || !call.context.wanted(http2_event::transaction))
        return;
    Http2Detail &detail = stream.detail(to_client, call);
    detail.request = stream.exchange->head(to_server);
    call.context.raise(http2_event::transaction, detail);
}

void Http2Streams::remove(uint32_t id, Http2Call &call) {
    const auto found = _streams.find(id);
    if (found == _streams.end())
        return;
    Stream &stream = found->second;
    raise_end(stream, call);
    weigh(stream);
    if (stream.exchange->head(to_server) || stream.exchange->head(to_client)) {
        _last_ended = stream.exchange;
        _last_ended_weight = stream.weight;
    }
    _weight -= stream.weight;
    _streams.erase(found);
}

void Http2Streams::remove_or_weigh(Stream &stream, Http2Call &call) {
    if (stream.has_ended[to_server] && stream.has_ended[to_client])
        remove(stream.exchange->stream, call);
    else
        weigh(stream);
}

void Http2Streams::weigh(Stream &stream) {
    constexpr size_t node_overhead = 96;
    size_t weight = node_overhead + sizeof(Stream) + sizeof(Http2Exchange);
    for (const Direction sender : {to_server, to_client})
        weight += stream.exchange->sides[sender].footprint() +
                  (stream.bodies[sender] ? stream.bodies[sender]->footprint() : 0);
    _weight += weight - std::exchange(stream.weight, weight);
}

} // namespace weir::proto
