#include "proxy/jpeg/jpeg_stage.hh"

#include "base/ascii.hh"
#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"
#include "proxy/core/memory.hh"
#include "proxy/core/offload.hh"
#include "proxy/jpeg/validators.hh"

namespace weir::proxy::jpeg {
namespace {

using Phase = ImageState::Phase;

/// Fewer bytes are mostly tables, and fit a packet or two.
constexpr uint64_t min_size = 2 << 10;
/// A smaller image has left the queue before a new connection has a rate.
constexpr uint64_t min_watched_size = 64 << 10;
/// Bytes that the link carries in less time are not worth a loss.
constexpr Time min_transfer_time = 10 * millisecond;
/// If a server takes longer for an image, the client's link is not what the client waits for.
constexpr Time max_gathering_time = 2 * second;
/// The workers are busy once each has this many jobs. A browser asks for six images at once.
constexpr double max_load = 4;

bool is_adaptable_image(const HttpReply &reply) {
    // RFC 6266 has every disposition but `inline` treated as a download.
    std::string_view disposition = reply.headers.get("content-disposition").value_or("inline");
    return reply.status() == 200 && media_type(reply) == "image/jpeg" && allows_transform(reply) &&
           ascii::same(ascii::trim(ascii::take_until(disposition, ';')), "inline");
}

bool has_resources(uint64_t size) {
    return cpu_workers().load() < max_load && memory::used() + size <= memory::cap() / 2;
}

/// Has a worker set the state's `result` to what `transcode(file, layout)` returns. Returns false if
/// the workers are busy or memory is short.
template <typename Transcode>
bool start_job(Exchange &x, ImageState &state, Transcode transcode) {
    // The new file is held up to three times: as it is written, spliced and queued.
    const uint64_t size = state.layout.memory + 3 * state.image.size();
    if (!has_resources(size))
        return false;
    x.offload(
        [transcode, image = state.image, layout = state.layout,
         charge = std::make_shared<memory::Charge>(size)] {
            return std::optional(Slices(transcode(image.front(), layout).value_or("")));
        },
        state.result);
    return true;
}

/// Lets the reply go on as it is.
Step pass(Exchange &x, ImageState &state) {
    state.phase = Phase::passing;
    state.image.clear();
    x.leave();
    return Step::next();
}

Step on_shrunk(Exchange &x, ImageState &state) {
    if (state.result->empty())
        return pass(x, state);
    state.image = std::move(*state.result);
    auto &reply = x.head<HttpReply>();
    mark_degraded(reply);
    reply.length = state.image.size();
    x.client().lane.count(Count::adapted_images);
    x.want_body(Direction::reply);
    state.phase = Phase::passing;
    return Step::next();
}

Step on_spliced(Exchange &x, ImageState &state) {
    Queue &queue = x.queue();
    if (const Slices rest = *std::exchange(state.result, std::nullopt); !rest.empty()) {
        Slices whole;
        whole.take_from(state.image, queue.sent());
        whole.append(rest);
        state.image = whole.flattened();
        state.layout = read_layout(state.image.front()).value();
        // The queue shares the image's memory.
        Slices unsent = state.image;
        unsent.drop(queue.sent());
        queue.yank();
        queue.append(std::move(unsent));
        if (!std::exchange(state.is_spliced, true))
            x.client().lane.count(Count::adapted_images);
    }
    queue.unlock();
    state.phase = Phase::watching;
    return Step::next();
}

} // namespace

/// Each 6 of strength divide the size of a typical photograph by one more: by 2 at 6, and by 3 at
/// 12. So this aims for the time that the original would take on a link of `fast_rate`.
unsigned strength_for(const Settings &settings, uint64_t rate, uint64_t size) {
    const double bytes_per_second = std::max<uint64_t>(rate, 1);
    if (size < min_size || size / bytes_per_second * second < min_transfer_time)
        return 0;
    const double wanted = 6 * (settings.fast_rate / bytes_per_second - 1);
    return static_cast<unsigned>(std::clamp<double>(wanted, 0, settings.max_strength));
}

std::optional<uint64_t> JpegStage::link_rate(Exchange &x) {
    if (_settings.keep != 0)
        return std::nullopt;
    return _rates->update(x.client_address(), x.path(), x.client().lane.now());
}

/// Empty if the bytes should pass unchanged for now.
std::optional<Loss> JpegStage::loss_for(std::optional<uint64_t> rate, uint64_t size) const {
    if (_settings.keep != 0 && size >= min_size)
        return Loss{_settings.keep, 0};
    if (const unsigned strength = rate ? strength_for(_settings, *rate, size) : 0)
        return Loss{64, strength};
    return std::nullopt;
}

/// Whether an image of this size should be changed now, or may have to be while it is sent.
bool JpegStage::may_adapt(std::optional<uint64_t> rate, uint64_t size) const {
    return size <= _settings.max_size &&
           (loss_for(rate, size) || (!rate && size >= min_watched_size));
}

Step JpegStage::request(Exchange &x, ImageState &state) {
    auto &request = x.head<HttpRequest>();
    if (request.method() != "GET" || !allows_transform(request) || x.client().is_internal)
        return pass(x, state);
    // The client keeps its degraded image only while its link is known to be slow.
    state.is_revalidation = holds_degraded(request) && loss_for(link_rate(x), _settings.max_size);
    if (state.is_revalidation)
        restore_tag(request);
    return Step::next();
}

Step JpegStage::reply(Exchange &x, ImageState &state) {
    auto &reply = x.head<HttpReply>();
    if (state.is_revalidation && reply.status() == 304)
        mark_degraded(reply);
    if (!is_adaptable_image(reply))
        return pass(x, state);
    state.is_measured = true;
    const uint64_t size = reply.length.value_or(_settings.max_size);
    if (!may_adapt(link_rate(x), size) || !has_resources(size))
        return pass(x, state);
    state.phase = Phase::gathering;
    if (!x.is_gathered(Direction::reply)) {
        state.reservation.emplace(size);
        x.set_timer(max_gathering_time);
    }
    return Step::gather(_settings.max_size + 1);
}

Step JpegStage::on_gathered(Exchange &x, ImageState &state) {
    state.reservation.reset();
    auto &reply = x.head<HttpReply>();
    const Slices &original = x.gathered(Direction::reply);
    const std::optional<uint64_t> rate = link_rate(x);
    // A trailer may hold a digest of the body.
    if (!x.is_gathered(Direction::reply) || reply.trailers.size() != 0 ||
        !may_adapt(rate, original.size()))
        return pass(x, state);
    state.image = original.flattened();
    std::optional<Layout> layout = read_layout(state.image.front());
    if (!layout)
        return pass(x, state);
    state.layout = std::move(*layout);

    if (const std::optional<Loss> loss = loss_for(rate, original.size())) {
        state.phase = Phase::shrinking;
        const auto job = [loss](std::string_view file, const Layout &parts) {
            return shrink(file, parts, *loss);
        };
        return start_job(x, state, job) ? Step::wait() : pass(x, state);
    }
    // The head leaves before the link is known, so it must allow for a degraded body.
    mark_degraded(reply);
    state.phase = Phase::watching;
    x.queue();
    x.want_body(Direction::reply);
    return Step::next();
}

/// The timer that limits gathering may end in any phase.
Step JpegStage::resume(Exchange &x, ImageState &state) {
    if (state.phase == Phase::gathering)
        return on_gathered(x, state);
    if (state.phase == Phase::shrinking)
        return state.result ? on_shrunk(x, state) : Step::wait();
    if (state.phase == Phase::splicing && state.result)
        return on_spliced(x, state);
    return Step::next();
}

/// The body was gathered, so this is called once, with all of it.
Step JpegStage::body(Exchange &x, ImageState &state, Direction, Slices &bytes, bool) {
    bytes = state.image;
    return state.phase == Phase::watching ? Step::next() : pass(x, state);
}

Step JpegStage::drained(Exchange &x, ImageState &state) {
    if (state.phase != Phase::watching)
        return Step::next();
    Queue &queue = x.queue();
    const std::optional<Loss> loss = loss_for(link_rate(x), queue.size());
    // Each splice costs a pass over the image, so the next one waits for twice the strength.
    if (!loss || loss->strength <= state.strength ||
        loss->strength < std::min(2 * state.strength, _settings.max_strength))
        return Step::next();
    const auto job = [loss, sent = queue.sent()](std::string_view file, const Layout &parts) {
        return shrink_rest(file, parts, sent, loss->strength);
    };
    if (start_job(x, state, job)) {
        state.strength = loss->strength;
        queue.lock();
        state.phase = Phase::splicing;
    }
    return Step::next();
}

/// Tells the table how much the connection still has to deliver.
void JpegStage::done(Exchange &x, ImageState &state) {
    if (state.is_measured)
        link_rate(x);
}

} // namespace weir::proxy::jpeg
