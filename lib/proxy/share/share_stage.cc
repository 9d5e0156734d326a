#include "proxy/share/share_stage.hh"

#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"

namespace weir::proxy {
namespace {

/// A body of this size leaves at once, however slow its client is.
constexpr size_t max_unshared_size = Channel::first_portion;
/// Only the bytes that still wait after this long are cut, so a fast client costs next to nothing.
constexpr Time min_waiting_time = 5 * millisecond;
/// Fewer bytes would hold too few whole chunks to be found.
constexpr size_t min_batch_size = 8 << 10;
constexpr unsigned ticks_per_sweep = 5;
constexpr uint64_t min_trimmed_size = 1 << 20;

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
    if ((last || state.uncut_size >= min_batch_size) && !std::exchange(state.has_timer, true))
        x.set_timer(min_waiting_time);
    return Step::next();
}

/// Takes the uncut bytes back, and puts the table's copies in their place.
Step ShareStage::resume(Exchange &x, Sharing &state) {
    Queue &queue = x.queue();
    const std::string bytes = queue.yank(std::exchange(state.uncut_size, 0)).text();
    ChunkTable::Shared shared = _table->share(bytes);
    queue.append(std::move(shared.bytes));
    while (shared.matches-- != 0)
        x.client().lane.count(Count::shared_chunks);
    state.has_timer = false;
    // Once the table is full, only a body that costs little is read ahead.
    const bool is_cheap = !_table->is_full() || shared.found_size > bytes.size() / 4 * 3;
    queue.set_capacity(is_cheap ? _max_body : 0);
    return Step::next();
}

void ShareStage::tick() {
    if (!_sweeps || ++_ticks % ticks_per_sweep != 0)
        return;
    // The blocks into which a burst of bodies was read are free, but the allocator would keep them.
    if (_table->sweep() >= min_trimmed_size)
        _gauge->trim();
}

} // namespace weir::proxy
