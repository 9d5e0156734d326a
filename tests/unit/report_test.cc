#include <gtest/gtest.h>

#include <random>

#include "engine_rig.hh"
#include "apps/report/collector.hh"
#include "apps/report/html.hh"
#include "apps/report/page.hh"

namespace weir::apps::report {
namespace {

TEST(Ranking, BoundsEveryWeightAndKeepsTheHeavyKeys) {
    constexpr size_t kept = 16;
    for (unsigned seed = 0; seed < 50; ++seed) {
        std::mt19937 random(seed);
        std::array<Ranking<unsigned, kept>, 3> shares;
        std::map<unsigned, uint64_t> truth;
        for (int i = 0; i < 3000; ++i) {
            const unsigned key = random() % (1U << random() % 12);
            const uint64_t weight = 1 + random() % 100;
            auto &share = shares[random() % shares.size()];
            share.add(key, weight);
            truth[key] += weight;
            ASSERT_LE(share.size(), 2 * kept);
        }
        Ranking<unsigned, kept> whole;
        for (const auto &share : shares)
            whole.merge(share);

        for (const auto &[key, entry] : whole.top(SIZE_MAX)) {
            EXPECT_LE(entry.weight, truth[key]);
            EXPECT_GE(entry.weight + entry.max_error, truth[key]);
            truth.erase(key);
        }
        EXPECT_LE(whole.floor(), whole.total() / kept);
        for (const auto &[key, weight] : truth)
            EXPECT_LE(weight, whole.floor());
    }
}

TEST(Timeline, DependsNeitherOnOrderNorOnSharing) {
    for (unsigned bits = 10; bits <= 62; ++bits) {
        std::mt19937_64 random(bits);
        std::vector<Time> times(200);
        for (Time &time : times)
            time = static_cast<Time>(random() >> (64 - bits));
        std::array<Timeline, 40> shares;
        for (const Time time : times)
            ++shares[random() % shares.size()].at(time)[Timeline::gaps];
        Timeline merged;
        for (const Timeline &share : shares)
            merged.merge(share);

        std::sort(times.begin(), times.end());
        Timeline whole;
        for (const Time time : times)
            ++whole.at(time)[Timeline::gaps];

        EXPECT_EQ(merged.bins(), whole.bins());
        EXPECT_EQ(merged.start(), whole.start());
        ASSERT_LE(whole.bins().size(), Timeline::max_bins);
        std::vector<Timeline::Bin> expected(whole.bins().size());
        for (const Time time : times)
            ++expected.at((time - whole.start()) / whole.width())[Timeline::gaps];
        EXPECT_EQ(whole.bins(), expected);
    }
}

/// Every third flow of 30, from `first`; or with a `step` of 1, all of them.
Digest digest_of(unsigned first, unsigned step) {
    Digest digest;
    Plan plan;
    Subscription collector = measure_tcp();
    collector.also = Collector::also_needs;
    collector.make = [&](const Options &options) {
        return std::make_unique<Collector>(options, digest);
    };
    plan.add(plan.add(Scope{}), collector);
    plan.on(EventKind::rexmit,
            [&](const Event &event, Control &) { digest.add_alert(event, "x"); });
    rig::Rig rig({}, rig::with_tcp(), plan);
    for (unsigned i = first; i < 30; i += step) {
        const rig::Talk talk{static_cast<uint16_t>(40000 + i)};
        rig.now = rig::epoch + i * second;
        rig.send(talk.handshake());
        rig.send({talk.client(0, "hello"), talk.client(0, "hello"), talk.client(9, "!")});
    }
    rig.finish();
    return digest;
}

TEST(Digest, OfSeveralEnginesGivesTheSamePage) {
    Digest merged;
    for (const unsigned first : {2, 0, 1})
        merged.merge(digest_of(first, 3));

    EXPECT_EQ(merged.totals[Digest::retransmissions], 30);
    EXPECT_EQ(merged.totals[Digest::gap_bytes], 30 * 4);
    EXPECT_EQ(page_of(merged, ""), page_of(digest_of(0, 1), ""));
}

TEST(Html, EscapesAllButMarkup) {
    const Html inner = Html::format("<b>{}</b>", std::string("<a href='x'>&\"\x1b\xff{}\u00e9"));

    EXPECT_EQ(Html::format("<p>{}{}</p>", inner, 7).markup(),
              "<p><b>&#60;a href=&#39;x&#39;&#62;&#38;&#34;\uFFFD\uFFFD{}\u00e9</b>7</p>");
}

TEST(TcpMeasures, CanBeReadByAnotherSubscriber) {
    Plan plan;
    const NodeId scope = plan.add(Scope{});
    const NodeId meter = plan.add(scope, measure_tcp());
    std::vector<Time> trips;
    plan.on(EventKind::end, [&](const Event &event, Control &control) {
        EXPECT_EQ(tcp_measures(event, control, scope), nullptr);
        const TcpMeasures *ends = tcp_measures(event, control, meter);
        trips.push_back(ends ? (*ends)[to_client].round_trips.min : -1);
    });
    rig::Rig rig({}, rig::with_tcp(), plan);

    rig.send(rig::Talk().hello_world());
    rig.send(rig::datagram(5000));
    rig.finish();

    EXPECT_EQ(trips, (std::vector<Time>{millisecond, -1}));
}

} // namespace
} // namespace weir::apps::report
