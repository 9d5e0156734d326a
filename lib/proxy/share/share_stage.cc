#include "proxy/share/share_stage.hh"

#include "base/ascii.hh"
#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"

namespace weir::proxy {
namespace {

/// A body of this size leaves at once, however slow its client is.
constexpr size_t max_unshared_size = Channel::first_portion;
/// Only the bytes that still wait after this long are cut, so a fast client costs next to nothing.
constexpr Time min_waiting_time = 5 * millisecond;
constexpr unsigned ticks_per_sweep = 5;

} // namespace

Step ShareStage::reply(Exchange &x, Sharing &) {
    if (body_size(x).value_or(SIZE_MAX) <= max_unshared_size || x.head<HttpReply>().status() == 101)
        return Step::next();
    x.want_body(Direction::reply);
    x.queue().set_capacity(_table->is_full() ? 0 : _max_body);
    return Step::next();
}

Step ShareStage::body(Exchange &x, Sharing &state, Direction, Slices &bytes, bool last) {
    state.uncut_size += bytes.size();
    state.has_last = last;
    if (!std::exchange(state.has_timer, true))
        x.set_timer(min_waiting_time);
    return Step::next();
}

/// Takes the uncut bytes back, and puts the table's copies in their place.
Step ShareStage::resume(Exchange &x, Sharing &state) {
    Queue &queue = x.queue();
    const std::string bytes = queue.yank(state.uncut_size).text();
    std::string_view rest = bytes;
    Slices chunks;
    size_t found_size = 0;
    for (size_t size = 0;
         (size = first_chunk_size(rest)) != 0 || (state.has_last && !rest.empty());) {
        const std::string_view chunk = ascii::take(rest, size != 0 ? size : rest.size());
        if (_table->append(chunk, chunks)) {
            found_size += chunk.size();
            x.client().lane.count(Count::shared_chunks);
        }
    }
    chunks.append(rest);
    queue.append(std::move(chunks));
    state.uncut_size = rest.size();
    state.has_timer = false;
    // Once the table is full, only a body that costs little is read ahead.
    queue.set_capacity(!_table->is_full() || found_size > bytes.size() / 4 * 3 ? _max_body : 0);
    return Step::next();
}

void ShareStage::tick() {
    if (_sweeps && ++_ticks % ticks_per_sweep == 0)
        _table->sweep();
}

} // namespace weir::proxy
