#include "io/live/offload.hh"

#include <gtest/gtest.h>

#include <numeric>

namespace weir::io::live {
namespace {

using Data = std::vector<uint8_t>;

Data operator+(Data front, const Data &back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
}

Data be16(size_t value) {
    return {static_cast<uint8_t>(value >> 8), static_cast<uint8_t>(value)};
}

/// Checksums are left zero or wrong, as an offloading host leaves them.
Data over_ip(int version, uint8_t protocol, const Data &body) {
    if (version == 6)
        return Data(12, 2) + be16(0x86dd) + Data{0x60, 0, 0, 0} + be16(body.size()) +
               Data{protocol, 64} + Data(16, 0x20) + Data(16, 0x21) + body;
    return Data(12, 2) + be16(0x0800) + Data{0x45, 0} + be16(20 + body.size()) +
           Data{0, 7, 0x40, 0, 64, protocol, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2} + body;
}

constexpr uint32_t first_number = 0xffff'ff00;
constexpr uint8_t cwr_ack_psh_fin = 0x99;

Data tcp(const Data &payload) {
    return Data{0x9c, 0x40, 0, 80} + be16(first_number >> 16) + be16(first_number) +
           Data{0, 0, 0, 1, 0x50, cwr_ack_psh_fin, 1, 0, 0xab, 0xcd, 0, 0} + payload;
}

Data in_vxlan(const Data &frame) {
    return over_ip(4, protocol::udp,
                   be16(50000) + be16(4789) + be16(16 + frame.size()) + be16(0xabcd) +
                       Data{8, 0, 0, 0, 0, 0, 1, 0} + frame);
}

class SplitterTest : public testing::TestWithParam<std::tuple<int, bool>> {
  protected:
    SplitterTest() {
        const auto [version, tunnelled] = GetParam();
        std::iota(payload.begin(), payload.end(), 0);
        bytes = over_ip(version, protocol::tcp, tcp(payload));
        bytes = tunnelled ? in_vxlan(bytes) : bytes;
        frame = {{bytes.data(), bytes.size()}, second, static_cast<uint32_t>(bytes.size())};
        offload.kind = version == 4 ? Offload::tcp4 : Offload::tcp6;
        offload.checksum_start = bytes.size() - payload.size() - 20;
    }

    Data payload = Data(2501);
    Data bytes;
    Frame frame;
    Offload offload{Offload::needs_checksum, 0, 0, 1000, 0, 16};
    Splitter splitter;
};

TEST_P(SplitterTest, GivesSoundSegmentsWithAllTheBytes) {
    DecodeOptions checking;
    checking.verify_checksums = true;
    DecodeOptions outside = checking;
    outside.tunnel_depth = 0;

    ASSERT_TRUE(splitter.start(frame, offload));
    Data joined;
    Data flags;
    for (Packet packet; splitter.next(packet.frame);) {
        for (const DecodeOptions &options : {outside, checking}) {
            ASSERT_EQ(Decoder(options).decode(packet), Decoded::flow);
            EXPECT_EQ(packet.anomaly, Anomaly::none);
            EXPECT_EQ(stated_ip_length(packet.ip), packet.ip.size);
        }
        EXPECT_EQ(packet.transport.be32(4), static_cast<uint32_t>(first_number + joined.size()));
        joined.insert(joined.end(), packet.payload.begin(), packet.payload.end());
        flags.push_back(packet.transport[13]);
    }
    EXPECT_EQ(joined, payload);
    EXPECT_EQ(flags, (Data{0x90, 0x10, 0x19}));
}

TEST_P(SplitterTest, LeavesWhatItCannotCut) {
    Frame cut = frame;
    cut.bytes.size -= 1;
    EXPECT_FALSE(splitter.start(cut, offload));
    Offload elsewhere = offload;
    elsewhere.checksum_start += 2;
    EXPECT_FALSE(splitter.start(frame, elsewhere));
    offload.segment_size = 0;
    EXPECT_FALSE(splitter.start(frame, offload));
    EXPECT_FALSE(splitter.next(cut));
}

TEST(Offload, FinishesSctpsCrc) {
    Data bytes(32, 0);
    Offload offload{};
    offload.checksum_offset = 8;
    finish_checksum({{bytes.data(), bytes.size()}, 0, 32}, offload);
    // RFC 3720 gives the CRC of 32 zeros.
    EXPECT_EQ(Data(bytes.begin() + 8, bytes.begin() + 12), (Data{0xaa, 0x36, 0x91, 0x8a}));
}

INSTANTIATE_TEST_SUITE_P(Layers, SplitterTest,
                         testing::Combine(testing::Values(4, 6), testing::Bool()));

} // namespace
} // namespace weir::io::live
