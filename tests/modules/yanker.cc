// A stage that locks its queue, yanks from it and appends to it at random moments.
//
// The request's query is the seed. The stage writes each change to SEED.log, from which a test works
// out what the client must have got. For /path, it adds the path's state to the reply.
#include <weir/proxy.hh>

#include <fstream>
#include <random>

using namespace weir::proxy;

namespace {

struct Yanking {
    std::minstd_rand random;
    std::ofstream log;
    std::optional<uint64_t> sent_at_lock;
    unsigned changes_left = 60;
};

class Yanker final : public Stage<Yanking> {
    Step reply(Exchange &x, Yanking &state) override {
        auto &reply = x.head<HttpReply>();
        const auto &request = x.head<HttpRequest>();
        if (request.path() == "/path")
            return describe(x.path(), reply);
        const std::string seed(request.query().substr(1));
        state.random.seed(std::stoul(seed));
        state.log.open(seed + ".log");
        reply.length.reset();
        x.want_body(Direction::reply);
        x.queue().keep_open();
        x.set_timer(0);
        return Step::next();
    }

    static Step describe(const Path &path, HttpReply &reply) {
        for (const auto &[name, value] : {std::pair{"Window", path.window},
                                          {"Delivered", path.delivered},
                                          {"Rate", path.rate},
                                          {"Saturated", path.is_saturated},
                                          {"Round-Trip", path.round_trip}})
            reply.headers.set(name, std::to_string(value));
        return Step::next();
    }

    Step body(Exchange &, Yanking &state, Direction, Slices &bytes, bool) override {
        state.log << "pass " << bytes.size() << '\n' << std::flush;
        return Step::next();
    }

    Step drained(Exchange &x, Yanking &state) override {
        if (state.changes_left > 1 && state.random() % 4 == 0)
            change(x.queue(), state);
        return Step::next();
    }

    Step resume(Exchange &x, Yanking &state) override {
        change(x.queue(), state);
        if (state.changes_left != 0) {
            x.set_timer(static_cast<weir::Time>(state.random() % 4) * weir::millisecond);
        } else {
            state.sent_at_lock.reset();
            x.queue().unlock();
            x.queue().close();
        }
        return Step::next();
    }

    static void change(Queue &queue, Yanking &state) {
        if (state.sent_at_lock.value_or(queue.sent()) != queue.sent())
            throw std::logic_error("bytes have left a locked queue");
        --state.changes_left;
        const size_t count = state.random() % (size_t{1} << state.random() % 17);
        switch (state.random() % 5) {
        case 0:
            queue.lock();
            state.sent_at_lock = queue.sent();
            break;
        case 1:
            queue.unlock();
            state.sent_at_lock.reset();
            break;
        case 2:
            queue.append(Slices(std::string(count, '+')));
            state.log << "append " << count << '\n' << std::flush;
            break;
        default:
            const std::string seen = queue.peek().text();
            const std::string yanked = queue.yank(count).text();
            if (seen != queue.peek().text() + yanked ||
                yanked.size() != std::min(count, seen.size()))
                throw std::logic_error("yank has not taken what peek showed");
            state.log << "yank " << yanked.size() << '\n' << std::flush;
        }
    }
};

} // namespace

WEIR_STAGE(Yanker);
