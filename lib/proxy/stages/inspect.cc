#include "proxy/stages/inspect.hh"

#include <list>

#include "proxy/core/client.hh"

namespace weir::proxy {
namespace {

Step block(Exchange &x, Inspection &state) {
    x.client().lane.count(Count::blocked);
    state.flow->close(false);
    state.flow.reset();
    return Step::reply(403);
}

/// Adds the head of an HTTP message, if there is one, as the next hop will get it.
BodyWriter show_head(Exchange &x, Inspection &state, Direction direction, Slices &wire) {
    if (!x.find_head<HttpRequest>())
        return BodyWriter(BodyEnd::close);
    if (direction == Direction::request)
        return write_request(x.head<HttpRequest>(), {}, false, wire);
    const auto &reply = x.head<HttpReply>();
    if (reply.status() == 101) {
        state.writers[0] = BodyWriter(BodyEnd::close);
        state.has_ended[0] = false;
    }
    return write_reply(reply, state.form, wire);
}

} // namespace

/// The requests of an HTTP/1 connection follow each other in one flow. It waits here between them.
struct InspectStage::ConnectionFlow {
    const InspectStage *stage;
    std::unique_ptr<TapFlow> idle{};
    bool has_opened = false;
};

InspectStage::ConnectionFlow &InspectStage::connection_flow(Exchange &x) {
    auto &flows = x.connection<std::list<ConnectionFlow>>();
    for (ConnectionFlow &flow : flows)
        if (flow.stage == this)
            return flow;
    return flows.emplace_back(ConnectionFlow{this});
}

/// Returns whether the chain has accepted the flow.
bool InspectStage::take_flow(Exchange &x, Inspection &state) {
    ConnectionFlow &shared = connection_flow(x);
    if ((state.flow = std::move(shared.idle)))
        return true;
    state.flow = std::make_unique<TapFlow>(_tap, x.client_address(), x.local_address());
    return state.flow->open(!std::exchange(shared.has_opened, true));
}

Step InspectStage::request(Exchange &x, Inspection &state) {
    x.want_body(Direction::request);
    const auto *request = x.find_head<HttpRequest>();
    if (!request)
        return Step::next();
    state.form.is_to_head = request->method() == "HEAD";
    if (x.is_gathered(Direction::request))
        return Step::next();
    x.set_timer(max_gather_time);
    return Step::gather(max_gathered);
}

Step InspectStage::reply(Exchange &x, Inspection &) {
    x.want_body(Direction::reply);
    return Step::next();
}

Step InspectStage::body(Exchange &x, Inspection &state, Direction direction, Slices &bytes,
                        bool last) {
    if (!state.flow && !take_flow(x, state))
        return block(x, state);
    Slices wire;
    std::optional<BodyWriter> &writer = state.writers[static_cast<size_t>(direction)];
    if (!writer)
        writer = show_head(x, state, direction, wire);
    const auto *reply = direction == Direction::reply ? x.find_head<HttpReply>() : nullptr;
    Slices copy = bytes;
    writer->write(copy, last, wire, reply ? &reply->trailers : nullptr);
    state.has_ended[static_cast<size_t>(direction)] = last;
    const bool ends_stream = last && writer->end() == BodyEnd::close;
    if (!state.flow->send(direction, wire) || (ends_stream && !state.flow->end(direction)))
        return block(x, state);
    return Step::next();
}

void InspectStage::done(Exchange &x, Inspection &state) {
    if (!state.flow)
        return;
    const bool is_whole = state.has_ended[0] && state.has_ended[1];
    const auto *request = x.find_head<HttpRequest>();
    std::unique_ptr<TapFlow> &idle = connection_flow(x).idle;
    if (is_whole && request && request->version < 20 && !state.form.closes && !idle)
        idle = std::move(state.flow);
    else
        std::exchange(state.flow, nullptr)->close(is_whole);
}

} // namespace weir::proxy
