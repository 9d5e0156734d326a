#include <gtest/gtest.h>

#include <random>
#include <set>

#include "packet/decode/checksum.hh"
#include "engine_rig.hh"
#include "apps/middlebox/flow_guard.hh"
#include "apps/middlebox/fragments.hh"
#include "apps/middlebox/translator.hh"

namespace weir::apps::middlebox {
namespace {

std::shared_ptr<const RuleSet> rules_of(const std::string &text) {
    return std::make_shared<const RuleSet>(parse_rules(text, "rules"));
}

template <typename Make>
rig::Rig gate(Make make) {
    Subscription subscription;
    subscription.make = make;
    subscription.events = {EventKind::packet, Hook::sender};
    subscription.also = EventKind::orphan;
    Plan plan;
    plan.add(plan.add(Scope{}), subscription);
    return rig::Rig({}, rig::with_tcp(), plan);
}

rig::Rig firewall(FirewallState &state) {
    return gate([&](const Options &options) {
        return std::make_unique<FlowGuard>(FirewallOptions{}, options, state);
    });
}

TEST(RuleSet, TriesFewOfManyRules) {
    // Every kind shares a field with thousands of others, and is told apart by another.
    std::string text;
    for (uint32_t n = 0; n < 5000; ++n) {
        const std::string network = fmt::format("10.{}.{}.0/24", n / 256, n % 256);
        text += fmt::format("drop tcp from {0} to any port 22\naccept tcp to {0} port 22\n"
                            "accept tcp to 192.0.2.1 port {1}\n",
                            network, 1000 + n);
    }
    const auto rules = rules_of(text);

    const auto ipv4 = [](uint32_t address) { return value_of(view(bytes_of(address))); };
    for (uint32_t n = 0; n < 5000; ++n) {
        const Value host = ipv4(0x0a00'0001 + n * 256), server = ipv4(0xc000'0201);
        const auto line = [&](const Value &from, const Value &to, uint64_t port) {
            uint64_t tried = 0;
            const Opening opening{value_of(protocol::tcp), from,           to,
                                  value_of(40000),         value_of(port), value_of(absent)};
            const size_t found = rules->rules()[rules->first_match(opening, tried)].line;
            EXPECT_LE(tried, 3U);
            return found;
        };
        ASSERT_EQ(line(host, server, 22), 3 * n + 1);
        ASSERT_EQ(line(server, host, 22), 3 * n + 2);
        ASSERT_EQ(line(host, server, 1000 + n), 3 * n + 3);
        ASSERT_EQ(line(host, server, 23), 0U);
    }
}

TEST(RuleSet, NamesThatDoubleEachOtherMeetTheLimit) {
    std::string text = "a0 = 1\n";
    for (int n = 1; n < 40; ++n)
        text += fmt::format("a{} = $a{} $a{}\n", n, n - 1, n - 1);

    EXPECT_THROW(parse_rules(text + "drop\n", "rules"), std::runtime_error);
}

TEST(FlowGuard, NewRulesApplyToOpenFlows) {
    FirewallState state;
    state.adopt(rules_of("accept udp port 53"));
    rig::Rig rig = firewall(state);
    ASSERT_FALSE(rig.send(rig::datagram(4000)).drop);
    ASSERT_FALSE(rig.send(rig::datagram(4001)).drop);

    state.adopt(rules_of("drop sport 4000\naccept port 53"));

    EXPECT_TRUE(rig.send(rig::datagram(4000, to_client)).drop);
    EXPECT_FALSE(rig.send(rig::datagram(4001, to_client)).drop);
    EXPECT_EQ(state.tallies[1].packets, 1U);
}

TEST(Translator, EnginesShareTheMappingsAndEveryPort) {
    SharedNat shared;
    shared.settings = parse_nat_options("10.0.0.1", "10.0.0.1", "10.0.0.9", "7000-7001");
    NatCounters counters;
    const auto translator = [&](const Options &options) {
        return std::make_unique<Translator>(shared, options, counters);
    };
    rig::Rig first = gate(translator);
    rig::Rig second = gate(translator);

    EXPECT_FALSE(first.send(rig::datagram(4000)).drop);
    EXPECT_FALSE(second.send(rig::datagram(4000)).drop);
    EXPECT_EQ(shared.table->mappings(), 1U);
    EXPECT_FALSE(second.send(rig::datagram(4001)).drop);
    EXPECT_TRUE(first.send(rig::datagram(4002)).drop);
    EXPECT_EQ(counters.exhausted, 1U);
}

// Under the sanitizers, this also shows that no damaged frame is read out of bounds.
TEST(Middleboxes, AccountForEveryDamagedFrame) {
    using namespace frames;
    const Data out = rig::datagram(4000);
    const auto error = [](const Data &about) {
        const Data message = u8(3) + u8(3) + u16(0) + u32(0) + about.substr(ethernet_size);
        const uint16_t sum = internet_checksum(frames::view(message));
        return ethernet(ip(hosts4.reversed(), protocol::icmp, patched(message, 2, u16(sum))));
    };
    const std::vector<Data> samples{out, error(out), rig::Talk{}.syn(),
                                    ethernet(ip(hosts6, protocol::udp, udp(Data(64, 'x')))),
                                    patched(out, ethernet_size + ipv4_at::fragment, u16(0x2000))};
    FirewallState state;
    state.adopt(rules_of("accept udp\nreject"));
    rig::Rig wall = firewall(state);
    SharedNat shared;
    shared.settings = parse_nat_options("10.0.0.1", "10.0.0.1", "10.0.0.9", "1-9");
    NatCounters counters;
    rig::Rig nat = gate([&](const Options &options) {
        return std::make_unique<Translator>(shared, options, counters);
    });
    Joiner joiner({});

    constexpr uint64_t count = 20'000;
    uint64_t arp = 0;
    std::mt19937 random(1);
    for (uint64_t n = 0; n < count; ++n) {
        Data frame = samples[random() % samples.size()];
        for (unsigned changes = random() % 4; changes > 0; --changes)
            frame[random() % frame.size()] = static_cast<char>(random());
        if (random() % 4 == 0)
            frame.resize(random() % frame.size());
        arp += frame.size() >= ethernet_size && frame.substr(12, 2) == u16(arp_type);
        wall.send(frame);
        nat.send(frame);
        if (const auto piece = read_fragment(frames::view(frame)))
            joiner.add(frames::view(frame), *piece, 0);
        split(frames::view(frame), 2, 1,
              [&](Bytes part) { EXPECT_LE(part.size, frame.size() + 8); });
        fragment(frames::view(frame), 28,
                 [&](Bytes part) { EXPECT_LE(part.size - read_link(part).size, 28U); });
    }

    EXPECT_EQ(state.accepted + state.denied + state.related + state.neighbours + state.non_ip +
                  state.invalid,
              count);
    EXPECT_EQ(counters.outbound + arp + nat.engine->counters().dropped, count);
    EXPECT_GT(std::min(state.related, counters.outbound), 0U);
}

} // namespace
} // namespace weir::apps::middlebox
