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
    if ((state.has_queue = !x.is_gathered(Direction::reply) || size > max_inline_size))
        x.queue().keep_open();
    return Step::next();
}

Step CompressStage::body(Exchange &x, Compression &state, Direction, Slices &bytes, bool last) {
    if (!state.has_queue) {
        bytes = Slices(state.stream.add(bytes, level(x), true));
        x.head<HttpReply>().length = bytes.size();
        return Step::next();
    }
    state.input.take_from(bytes);
    state.input.compact();
    state.has_last = last;
    advance(x, state, false);
    return Step::next();
}

Step CompressStage::resume(Exchange &x, Compression &state) {
    if (state.finished) {
        state.stream = std::move(state.finished->stream);
        queue_output(x, state, std::exchange(state.working_size, 0), state.finished->output);
        state.finished.reset();
        advance(x, state, false);
    } else {
        state.has_timer = false;
        advance(x, state, true);
    }
    return Step::next();
}

Step CompressStage::drained(Exchange &x, Compression &state) {
    advance(x, state, false);
    return Step::next();
}

int CompressStage::level(Exchange &x) const {
    return _settings.level != 0 ? _settings.level
                                : x.connection<LevelControl>().choose(cpu_workers().load());
}

/// Compresses the next piece once the last one has left the queue. So the level is chosen late, and a
/// stage nearer to the server can still take back what has not come here.
void CompressStage::advance(Exchange &x, Compression &state, bool has_waited) const {
    Queue &queue = x.queue();
    const size_t wanted = piece_size(queue, state);
    const bool may_start = state.working_size == 0 && queue.empty() && !state.has_ended &&
                           (state.has_last || !state.input.empty());
    if (may_start && (has_waited || state.has_last || state.input.size() >= wanted / 2)) {
        Slices piece;
        piece.take_from(state.input, wanted);
        const bool last = state.has_ended = state.has_last && state.input.empty();
        const bool is_overloaded = cpu_workers().load() >= max_worker_load;
        if (piece.size() <= max_inline_size || is_overloaded) {
            queue_output(x, state, piece.size(),
                         state.stream.add(piece, is_overloaded ? 1 : level(x), last));
        } else {
            state.working_size = piece.size();
            x.offload(
                [stream = std::move(state.stream), piece, level = level(x), last]() mutable {
                    std::string output = stream.add(piece, level, last);
                    return Compression::Piece{std::move(stream), std::move(output)};
                },
                state.finished);
        }
    } else if (may_start && !std::exchange(state.has_timer, true)) {
        x.set_timer(max_gathering_time);
    }
    // More input comes at half of the capacity, and a whole piece should be ready when a worker is.
    queue.set_capacity(2 * wanted);
    queue.set_withheld(state.input.size());
}

void CompressStage::queue_output(Exchange &x, Compression &state, size_t input_size,
                                 const std::string &output) const {
    if (_settings.level == 0 && state.pieces != 0)
        x.connection<LevelControl>().adjust(x.path(), state.last_output_size, cpu_workers().load());
    ++state.pieces;
    state.last_input_size = input_size;
    state.last_output_size = output.size();
    x.queue().append(Slices(output));
    if (state.has_ended)
        x.queue().close();
}

} // namespace weir::proxy
