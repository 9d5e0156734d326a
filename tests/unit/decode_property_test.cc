// Seeded tests of what holds for any bytes. They say most under ASan and UBSan.
#include <random>

#include "packet/decode/checksum.hh"
#include "decode_samples.hh"

namespace weir::frames {
namespace {

Data random_data(std::mt19937 &random, size_t size) {
    Data data(size, 0);
    std::generate(data.begin(), data.end(), [&] { return static_cast<char>(random()); });
    return data;
}

/// Changes a few bytes, often to values that mean something in a header.
Data mutated(std::mt19937 &random, Data frame) {
    constexpr uint8_t telling[] = {0, 1, 4, 6, 8, 17, 43, 44, 47, 51, 60, 0x20, 0x45, 0x4f, 0xff};
    for (size_t changes = 1 + random() % 3; changes > 0; --changes) {
        const uint8_t value = random() % 2 ? telling[random() % std::size(telling)] : random();
        frame[random() % frame.size()] = static_cast<char>(value);
    }
    return frame;
}

TEST(DecodeProperty, ACutGivesTheFlowOnceItsHeaderIsThere) {
    Bench bench;
    for (const Sample &sample : all_samples()) {
        const size_t payload_at = sample.frame.size() - 5;
        for (size_t snap = 0; snap <= sample.frame.size(); ++snap) {
            SCOPED_TRACE(sample.name + " cut to " + std::to_string(snap));
            const std::string result = bench.feed_cut(sample.frame, snap, sample.link);
            if (snap >= payload_at) {
                ASSERT_EQ(result, sample.flow);
                EXPECT_EQ(bench.payload(), Data("hello", snap - payload_at));
                EXPECT_EQ(bench.packet.payload_length, 5U);
            } else if (bench.decoded == Decoded::flow) {
                EXPECT_LT(bench.packet.tunnels, sample.tunnels);
                expect_sound(bench.packet);
            } else {
                EXPECT_EQ(bench.decoded, Decoded::orphan);
            }
        }
    }
}

TEST(DecodeProperty, MutatedFramesGiveSoundPackets) {
    std::mt19937 random(1);
    DecodeOptions options;
    options.verify_checksums = options.key_on_tunnel = true;
    Bench bench(options);
    const std::vector<Sample> samples = samples_to_mutate();
    for (int round = 0; round < 200'000 && !HasFailure(); ++round) {
        const Sample &sample = samples[random() % samples.size()];
        Data frame = mutated(random, sample.frame);
        if (random() % 8 == 0)
            frame.resize(random() % frame.size());
        bench.now += 100 * millisecond;
        bench.feed_cut(frame, random() % (4 * sample.frame.size()), sample.link);
        if (bench.decoded == Decoded::flow)
            expect_sound(bench.packet);
    }
    bench.decoder.expire(never);
    EXPECT_EQ(bench.decoder.fragment_memory(), 0U);
}

TEST(DecodeProperty, TheStraightPathAgreesWithTheWalk) {
    std::mt19937 random(2);
    Bench straight, walked;
    const Data frames[] = {ethernet(hello()), ethernet(hello(hosts6)), over_udp(53, "hello"),
                           ethernet(ip(hosts6, protocol::udp, udp("hello")))};
    const auto numbers = [](const Packet &p) {
        return std::tuple(p.ip.text(), p.transport.text(), p.payload.text(), p.ip_length,
                          p.payload_length, p.sender, p.anomaly, p.frames, p.tunnels);
    };
    for (int round = 0; round < 50'000; ++round) {
        Data frame = frames[round % std::size(frames)];
        if (random() % 2)
            frame.insert(12, hex("8100 e00a"));
        frame = mutated(random, frame);
        const Data tagged = Data(frame).insert(12, hex("88a8 0000")); // forces the walk
        const size_t snap = 14 + random() % 150;
        ASSERT_EQ(straight.feed_cut(frame, snap), walked.feed_cut(tagged, snap + 4));
        if (straight.decoded == Decoded::flow) {
            ASSERT_EQ(straight.packet.key, walked.packet.key);
            ASSERT_EQ(numbers(straight.packet), numbers(walked.packet));
        }
    }
}

TEST(DecodeProperty, NoiseOnATunnelsPortStaysUdp) {
    std::mt19937 random(3);
    Bench bench;
    for (const uint16_t port : {1701, 2152, 3544, 4754, 4789, 4790, 5072, 6081, 6635, 8472}) {
        for (int round = 0; round < 3000; ++round) {
            const Data noise = random_data(random, random() % 300);
            bench.feed(over_udp(port, noise));
            ASSERT_EQ(bench.decoded, Decoded::flow) << port;
            ASSERT_EQ(bench.payload(), noise) << port;
        }
    }
}

TEST(DecodeProperty, TheChecksumMatchesThePlainOne) {
    std::mt19937 random(4);
    for (size_t size = 0; size < 200; ++size)
        for (const Data &data : {random_data(random, size), Data(size * 500, '\xff')})
            ASSERT_EQ(internet_checksum(view(data)), plain_checksum(data));
}

} // namespace
} // namespace weir::frames
