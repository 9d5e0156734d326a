#include "weir/arena.hh"

#include <gtest/gtest.h>

#include "base/ascii.hh"
#include "plan_support.hh"

namespace weir::rig {
namespace {

TEST(Arena, CopiesStayWhereTheyAreUntilTheReset) {
    Arena arena;
    for (int round = 0; round < 2; ++round) {
        std::vector<std::pair<std::string, Bytes>> copies;
        for (size_t size = 0; size < 400'000; size = size * 3 / 2 + 1) {
            std::string text(size, static_cast<char>(size));
            const Bytes copy = arena.copy(ascii::bytes_of(text));
            copies.emplace_back(std::move(text), copy);
        }
        for (const auto &[text, copy] : copies)
            EXPECT_EQ(copy.text(), text);
        arena.reset();
        EXPECT_EQ(arena.used(), 0U);
    }
}

TEST(Arena, DestroysItsObjects) {
    const auto shared = std::make_shared<int>();
    Arena arena;
    arena.make<std::shared_ptr<int>>(shared);
    EXPECT_EQ(shared.use_count(), 2);
    arena.reset();
    EXPECT_EQ(shared.use_count(), 1);
}

// The inner filter is called twice before the first of its events is delivered.
TEST(Arena, OutlastsAFilterUnderAFilter) {
    struct Numbered : Detail {
        std::string text;
    };
    const auto filter = [](int count) {
        Subscription subscription =
            calling(EventKind::start, [count](const Event &event, Control &control) {
                for (int number = 0; number < count; ++number) {
                    auto &detail = control.arena().make<Numbered>();
                    const auto *above = event.detail_as<Numbered>();
                    detail.text = (above ? above->text : "") + std::to_string(number);
                    Event raised = event;
                    raised.detail = &detail;
                    control.raise(raised);
                }
            });
        subscription.is_filter = true;
        return subscription;
    };
    Lines seen;
    OneScope all;
    all.plan.add(all.plan.add(all.add(filter(2)), filter(2)),
                 calling({}, [&](const Event &event, Control &) {
                     seen.push_back(event.detail_as<Numbered>()->text);
                 }));

    Engine engine(Options(), all.plan);
    const Data syn = Talk().handshake().front();
    const Frame frame{frames::view(syn), epoch, static_cast<uint32_t>(syn.size())};
    Outcome outcome;
    engine.process(&frame, &outcome, 1);
    EXPECT_EQ(seen, (Lines{"00", "01", "10", "11"}));
}

} // namespace
} // namespace weir::rig
