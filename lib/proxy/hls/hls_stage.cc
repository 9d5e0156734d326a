#include "proxy/hls/hls_stage.hh"

#include "base/ascii.hh"
#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"

namespace weir::proxy::hls {
namespace {

/// RFC 8216 has a playlist show what it is either by its path or by its media type.
bool has_playlist_path(std::string_view target) {
    const std::string_view path = target.substr(0, target.find('?'));
    const std::string_view extension = path.substr(path.rfind('.') + 1);
    return ascii::same(extension, "m3u8") || ascii::same(extension, "m3u");
}

bool has_playlist_type(const HttpReply &reply) {
    return ascii::contains(media_type(reply), "mpegurl");
}

/// Whether it asks for a range that is the whole file, as ffmpeg does in every request.
bool asks_for_all_bytes(const HttpRequest &request) {
    return request.headers.joined("range") == "bytes=0-" && !request.headers.get("if-range");
}

} // namespace

Step HlsStage::request(Exchange &x, RequestState &state) {
    auto &request = x.head<HttpRequest>();
    const bool has_range = request.headers.get("range").has_value();
    if (request.method() != "GET" || request.has_body || !request.upgrade.empty() ||
        (has_range && !asks_for_all_bytes(request))) {
        x.leave();
        return Step::next();
    }
    state.viewer = viewer_key(x, request.headers, request.host());
    state.target.append(request.path()).append(request.query());
    SubRequests &requests = state.requests.emplace(x, request);

    if (auto known = _viewers->find_segment(state.viewer, state.target, x.client().lane.now())) {
        if (!accepts_changed_body(request))
            known->lower.clear();
        if (!known->lower.empty()) {
            // A server may ignore a range, so the client must accept a 200.
            request.headers.remove("range");
            request.is_last = false;
        }
        state.delivery.emplace(x, _settings, requests, std::move(*known));
        return Step::next();
    }
    state.listing = _viewers->find_playlist(state.viewer, state.target);
    if (state.listing != Viewers::Listing::unknown || has_playlist_path(state.target))
        request.is_last = false;
    return Step::next();
}

Step HlsStage::reply(Exchange &x, RequestState &state) {
    auto &reply = x.head<HttpReply>();
    if (state.requests && reply.headers.get("set-cookie"))
        state.next_viewer = viewer_key(x, state.requests->fields(), state.requests->host(), &reply);
    // Only requests for a whole file get here, so even a 206 has all of it.
    const bool is_whole = reply.status() == 200 || reply.status() == 206;
    if (state.delivery) {
        follow_cookies(state);
        if (is_whole) {
            state.delivery->start(reply);
            return Step::next();
        }
        if (reply.status() == 304 && keep_weak_tag(x.head<HttpRequest>(), reply))
            make_private(reply);
    } else if (state.listing != Viewers::Listing::unknown || has_playlist_path(state.target) ||
               has_playlist_type(reply)) {
        const bool is_news =
            is_whole || (reply.status() == 304 && state.listing != Viewers::Listing::learned);
        if (is_news && (!is_whole || reply.length.value_or(0) <= max_playlist_size))
            return Step::gather(max_playlist_size + 1);
        follow_cookies(state);
    }
    x.leave();
    return Step::next();
}

/// The reply waits here, so that the playlist is known before the client can act on it.
Step HlsStage::read_playlist(Exchange &x, RequestState &state, SubRequests &requests) {
    const auto &reply = x.head<HttpReply>();
    std::optional<std::string> text;
    if (state.is_refetching) {
        text = requests.take_body(x);
    } else if (x.is_gathered(Direction::reply)) {
        if (reply.status() == 304 || reply.headers.get("content-encoding")) {
            state.is_refetching = true;
            requests.get(x, state.target);
            return Step::wait();
        }
        text = x.gathered(Direction::reply).text();
    }
    if (text)
        _viewers->learn(state.viewer, state.target,
                        parse_playlist(*text, {requests.host(), state.target}));
    follow_cookies(state);
    x.leave();
    return Step::next();
}

/// A player that keeps the reply's cookies has another key from now on.
void HlsStage::follow_cookies(const RequestState &state) {
    if (!state.next_viewer.empty())
        _viewers->add_alias(state.viewer, state.next_viewer);
}

Step HlsStage::body(Exchange &, RequestState &state, Direction, Slices &bytes, bool last) {
    if (state.delivery)
        state.delivery->add_body(bytes, last);
    return Step::next();
}

Step HlsStage::resume(Exchange &x, RequestState &state) {
    if (state.delivery)
        state.delivery->resume();
    else if (state.requests)
        return read_playlist(x, state, *state.requests);
    return Step::next();
}

Step HlsStage::drained(Exchange &, RequestState &state) {
    if (state.delivery)
        state.delivery->drained();
    return Step::next();
}

void HlsStage::done(Exchange &, RequestState &state) {
    if (!state.delivery)
        return;
    state.delivery->report(*_viewers, state.viewer);
    if (!state.next_viewer.empty())
        state.delivery->report(*_viewers, state.next_viewer);
}

} // namespace weir::proxy::hls
