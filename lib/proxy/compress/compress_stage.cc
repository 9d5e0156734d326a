#include "proxy/compress/compress_stage.hh"

#include "proxy/adapt/transform.hh"
#include "proxy/compress/level_control.hh"
#include "proxy/compress/negotiation.hh"
#include "proxy/core/client.hh"
#include "proxy/core/offload.hh"

namespace weir::proxy {
namespace {

/// Handing so little to a worker would cost about as much as compressing it.
constexpr size_t max_inline_size = 16 << 10;
constexpr size_t first_piece_size = 64 << 10;
/// The level can first change after two pieces, so those are small.
constexpr size_t probing_pieces = 2;
constexpr size_t max_piece_size = 256 << 10;
/// Small pieces compress worse, so a server's next bytes are waited for, but only briefly.
constexpr Time max_gathering_time = 2 * millisecond;
/// At this load the workers' queue could overflow, so the thread does the work itself, at level 1.
constexpr double max_worker_load = 256;

/// As much input as gives about one portion of output.
size_t piece_size(const Queue &queue, const Compression &state) {
    if (state.pieces < probing_pieces)
        return first_piece_size;
    return std::clamp(queue.portion() * state.last_input_size / state.last_output_size,
                      max_inline_size, max_piece_size);
}

} // namespace

Step CompressStage::reply(Exchange &x, Compression &state) {
    const auto &request = x.head<HttpRequest>();
    auto &reply = x.head<HttpReply>();
    if (reply.status() == 304 && keep_weak_tag(request, reply))
        add_vary(reply, "Accept-Encoding");
    const bool is_to_head = request.method() == "HEAD";
    const uint64_t size = (is_to_head ? reply.length : body_size(x)).value_or(UINT64_MAX);
    if (size < std::max<uint64_t>(_settings.min_size, 1) || !is_compressible(media_type(reply)) ||
        !allows_transform(reply))
        return Step::next();
    add_vary(reply, "Accept-Encoding");
    if (!accepts_gzip(request) || !allows_transform(request) ||
        (!_settings.compresses_secrets && may_leak_secret(x)))
        return Step::next();

    mark_transformed(reply);
    reply.headers.set("Content-Encoding", "gzip");
    if (is_to_head)
        return Step::next();
    x.client().lane.count(Count::compressed_replies);
    x.want_body(Direction::reply);
    state.has_queue = !x.is_gathered(Direction::reply) || size > max_inline_size;
    if (state.has_queue)
        x.queue().keep_open();
    return Step::next();
}

Step CompressStage::body(Exchange &x, Compression &state, Direction, Slices &bytes, bool last) {
    if (!state.has_queue) {
        bytes = state.stream.join(state.stream.cut(bytes, true).compress(level(x)));
        x.head<HttpReply>().length = bytes.size();
        return Step::next();
    }
    state.input.take_from(bytes);
    state.input.compact();
    state.has_last = last;
    advance(x, state);
    return Step::next();
}

Step CompressStage::resume(Exchange &x, Compression &state) {
    queue_results(x, state);
    advance(x, state);
    return Step::next();
}

Step CompressStage::drained(Exchange &x, Compression &state) {
    advance(x, state);
    return Step::next();
}

int CompressStage::level(Exchange &x) const {
    return _settings.level != 0 ? _settings.level
                                : x.connection<LevelControl>().choose(cpu_workers().load());
}

void CompressStage::advance(Exchange &x, Compression &state) const {
    const Time now = x.client().lane.now();
    const size_t wanted = piece_size(x.queue(), state);
    while (may_begin_piece(x, state)) {
        if (state.has_last || state.input.size() >= wanted / 2 || now >= state.gathering_ends_at) {
            begin_piece(x, state);
            continue;
        }
        if (state.gathering_ends_at == never) {
            state.gathering_ends_at = now + max_gathering_time;
            x.set_timer(max_gathering_time);
        }
        break;
    }
    // More input comes at half of the capacity, and a whole piece should be ready when a worker is.
    x.queue().set_capacity(2 * wanted);
    x.queue().set_withheld(state.input.size());
}

/// A piece is compressed only once the last one has left the queue. So the level is chosen late, and
/// a stage nearer to the server can still take back what has not come here. While the link waits and
/// a core is free, a second piece is compressed beside the first.
bool CompressStage::may_begin_piece(Exchange &x, const Compression &state) const {
    if (state.has_ended || (state.input.empty() && !state.has_last) || !x.queue().empty())
        return false;
    return state.results.empty() ||
           (state.results.size() == 1 && state.pieces >= probing_pieces &&
            cpu_workers().load() < 1 && x.path().in_flight < state.last_output_size);
}

void CompressStage::begin_piece(Exchange &x, Compression &state) const {
    Slices input;
    input.take_from(state.input, piece_size(x.queue(), state));
    state.has_ended = state.has_last && state.input.empty();
    if (x.client().lane.now() >= state.gathering_ends_at)
        state.gathering_ends_at = never;
    const GzipStream::Piece piece = state.stream.cut(std::move(input), state.has_ended);
    auto &result = state.results.emplace_back();
    const bool is_overloaded = cpu_workers().load() >= max_worker_load;
    if (piece.input.size() > max_inline_size && !is_overloaded)
        return x.offload([piece, level = level(x)] { return piece.compress(level); }, result);
    result = piece.compress(is_overloaded ? 1 : level(x));
    queue_results(x, state);
}

void CompressStage::queue_results(Exchange &x, Compression &state) const {
    while (!state.results.empty()) {
        const std::optional<GzipStream::Compressed> &piece = state.results.front();
        if (!piece)
            return;
        // A piece that was compressed beside the next has given the link no time to be judged by.
        if (_settings.level == 0 && state.pieces != 0 && x.queue().empty())
            x.connection<LevelControl>().adjust(x.path(), state.last_output_size,
                                                cpu_workers().load());
        ++state.pieces;
        state.last_input_size = piece->input_size;
        state.last_output_size = piece->bytes.size();
        x.queue().append(state.stream.join(*piece));
        if (piece->last)
            x.queue().close();
        state.results.pop_front();
    }
}

} // namespace weir::proxy
