// What the pcap and pcapng parsers make of each kind of record.
#include "io/capture/pcapng.hh"
#include "capture_files.hh"

namespace weir::io::capture::test {
namespace {

using namespace std::string_literals;

class EitherOrder : public WithFiles, public testing::WithParamInterface<bool> {
  protected:
    const Writer w{GetParam()};
};
using PcapFile = EitherOrder;
class PcapngFile : public EitherOrder {
  protected:
    Time time_of(uint64_t ticks, const std::string &options) const {
        return frames_of(w.section() + w.interface(1, options) + w.packet("x", ticks)).at(0).time;
    }
    std::string resolution(uint8_t code) const { return w.option(9, w.field(code)); }
    std::string offset(int64_t seconds) const { return w.option(14, w.field(seconds)); }
};
INSTANTIATE_TEST_SUITE_P(BigEndian, PcapFile, testing::Bool());
INSTANTIATE_TEST_SUITE_P(BigEndian, PcapngFile, testing::Bool());

TEST_P(PcapFile, MagicGivesTheTimeUnit) {
    EXPECT_EQ(frames_of(w.header() + w.record("abc", 7, 9)), (Copies{{"abc", 7'000'009'000, 3}}));
    EXPECT_EQ(frames_of(w.header(0xa1b2'3c4d) + w.record("abc", 7, 9)),
              (Copies{{"abc", 7'000'000'009, 3}}));
}

TEST_P(PcapFile, SecondsAreUnsigned) {
    EXPECT_EQ(frames_of(w.header() + w.record("a", UINT32_MAX)).at(0).time,
              4'294'967'295'000'000'000);
}

TEST_P(PcapFile, ModifiedRecordsHaveEightMoreBytes) {
    const std::string record = w.record_header(1, 0, 2, 2) + "ifindex.ab";
    EXPECT_EQ(frames_of(w.header(0xa1b2'cd34) + record + record), Copies(2, {"ab", second, 2}));
}

TEST_P(PcapFile, CheckSequenceBitsAreNotPartOfTheLinkType) {
    EXPECT_EQ(frames_of(w.header(0xa1b2'c3d4, 0x2400'0071) + w.record("a", 1)).at(0).link, 113);
}

TEST_P(PcapFile, WireLengthIsAtLeastTheCapturedLength) {
    EXPECT_EQ(frames_of(w.header() + w.record_header(0, 0, 2, 90) + "ab" +
                        w.record_header(0, 0, 2, 1) + "cd"),
              (Copies{{"ab", 0, 90}, {"cd", 0, 2}}));
}

TEST_P(PcapFile, OldVersionsMaySwapTheLengths) {
    EXPECT_EQ(frames_of(w.header(0xa1b2'c3d4, 1, 3) + w.record_header(0, 0, 90, 2) + "ab"),
              (Copies{{"ab", 0, 90}}));
}

TEST_P(PcapFile, RecordsMayExceedTheSnapLengthUpToTheLimit) {
    const Outcome outcome = read(w.header() + w.record(std::string(max_record, 'x'), 1) +
                                 w.record_header(1, 0, max_record + 1, max_record + 1));
    EXPECT_EQ(outcome.frames.at(0).bytes.size(), max_record);
    EXPECT_EQ(outcome.fault,
              "corrupt at byte 16777256: a length of 16777217 is above the limit of 16 MiB");
}

TEST_P(PcapFile, ZerosAreSkippedButAnEmptyPacketIsNot) {
    const Outcome outcome = read(w.header() + std::string(48, '\0') + w.record("", 1));
    EXPECT_EQ(outcome.frames, (Copies{{"", second, 0}}));
    EXPECT_EQ(outcome.skipped.blank, 3U);
}

TEST_P(PcapFile, FilesMayBeJoined) {
    const Writer other{!w.big_endian};
    EXPECT_EQ(frames_of(w.header() + w.record("a", 0, 1) + other.header(0xa1b2'3c4d, 101) +
                        other.record("b", 0, 1)),
              (Copies{{"a", 1000, 1}, {"b", 1, 1, 101}}));
}

TEST_P(PcapFile, AnUnknownVersionIsRefused) {
    EXPECT_EQ(read(w.header().replace(4, 2, w.u16(3))).fault,
              "corrupt at byte 0: pcap version 3 is unknown");
}

TEST_P(PcapngFile, EachInterfaceHasItsLinkAndUnit) {
    EXPECT_EQ(frames_of(w.section() + w.interface() + w.packet("a", 5) +
                        w.interface(276, w.option(2, "any") + resolution(9)) +
                        w.packet("bc", 5, 1, w.option(1, "comment")) + w.packet("d", 6)),
              (Copies{{"a", 5000, 1}, {"bc", 5, 2, 276}, {"d", 6000, 1}}));
}

TEST_P(PcapngFile, EachSectionHasItsOrderAndInterfaces) {
    const Writer other{!w.big_endian};
    EXPECT_EQ(frames_of(w.section() + w.interface() + w.packet("a", 1) + other.section() +
                        other.interface(101) + other.packet("b", 2)),
              (Copies{{"a", 1000, 1}, {"b", 2000, 1, 101}}));
}

TEST_P(PcapngFile, ResolutionsAreDecimalOrBinary) {
    EXPECT_EQ(time_of(3, resolution(0)), 3 * second);
    EXPECT_EQ(time_of(1'700'000'000'999'999'999, resolution(9)), 1'700'000'000'999'999'999);
    EXPECT_EQ(time_of(12'345, resolution(12)), 12);
    EXPECT_EQ(time_of(1024 + 1, resolution(0x80 | 10)), 1'000'976'562);
    EXPECT_EQ(time_of((1'700'000'000ULL << 32) + (1U << 31), resolution(0x80 | 32)),
              1'700'000'000'500'000'000);
    EXPECT_EQ(time_of(UINT64_MAX, resolution(127)), 0);
    EXPECT_EQ(time_of(UINT64_MAX, resolution(0x80 | 127)), 0);
}

TEST_P(PcapngFile, OffsetsAreAddedAndTimesClamped) {
    EXPECT_EQ(time_of(1, offset(100)), 100 * second + microsecond);
    EXPECT_EQ(time_of(5, offset(-2) + resolution(0)), 3 * second);
    EXPECT_EQ(time_of(5, offset(INT64_MIN)), 0);
    EXPECT_EQ(time_of(UINT64_MAX, offset(INT64_MAX) + resolution(0)), never - 1);
}

TEST_P(PcapngFile, SimplePacketsTakeTheLastTimeAndTheSnapLength) {
    EXPECT_EQ(frames_of(w.section() + w.interface(1, "", 5) + w.packet("a", 4) +
                        w.block(3, w.u32(2) + "bc") + w.block(3, w.u32(90) + "defgh")),
              (Copies{{"a", 4000, 1}, {"bc", 4000, 2}, {"defgh", 4000, 90}}));
}

TEST_P(PcapngFile, ObsoletePacketsHaveADropCountBesideTheInterface) {
    EXPECT_EQ(frames_of(w.section() + w.interface() + w.interface(101) +
                        w.block(2, w.u16(1) + w.u16(77) + w.record_header(0, 4, 2, 9) + "ab")),
              (Copies{{"ab", 4000, 9, 101}}));
}

TEST_P(PcapngFile, OtherBlocksOfAnySizeArePassedOver) {
    const std::string start = w.section() + w.interface() + w.block(5, "statistics") +
                              w.block(0xbad, "") + w.block(10, std::string(max_record, 's'));
    const Outcome outcome = read(start + w.packet("a", 1) + "cut");
    EXPECT_EQ(outcome.frames, (Copies{{"a", 1000, 1}}));
    EXPECT_EQ(outcome.skipped.unknown, 1U);
    EXPECT_EQ(outcome.fault,
              "cut short inside the record at byte " + std::to_string(start.size() + 36));
    EXPECT_EQ(read(start.substr(0, 500'000)).fault, "cut short inside the record at byte 84");
}

TEST_P(PcapngFile, CorruptBlocksAreNamed) {
    const std::string good = w.packet("abcd", 1);
    const auto with = [&](size_t at, uint32_t value) {
        return std::string(good).replace(at, 4, w.u32(value));
    };
    const std::pair<std::string, std::string> cases[] = {
        {with(4, 0), "a block cannot be 0 bytes long"},
        {with(4, 28), "a block cannot be 28 bytes long"},
        {with(4, 35), "a block cannot be 35 bytes long"},
        {with(4, 1U << 30), "a length of 1073741824 is above the limit of 16 MiB"},
        {with(32, 40), "a block of 36 bytes ends with another length"},
        {with(20, 5), "a packet of 5 bytes overruns its block"},
        {with(8, 1), "a packet names interface 1, which is not declared"},
        {w.interface(1, w.u16(2) + w.u16(8)), "an option of 8 bytes overruns its block"},
        {w.section(2), "pcapng version 2 is unknown"},
        {w.section().replace(8, 4, "\0\0\0\1"s), "0x00000001 is not pcapng's byte-order mark"},
    };
    const std::string start = w.section() + w.interface() + good;
    for (const auto &[block, problem] : cases) {
        const Outcome outcome = read(std::string(start).append(block).append(good));
        EXPECT_EQ(outcome.frames.size(), 1U);
        EXPECT_EQ(outcome.fault, "corrupt at byte 84: " + problem);
    }
}

TEST_P(PcapngFile, InterfacesAreLimited) {
    std::string file = w.section();
    for (size_t i = 0; i < Pcapng::max_interfaces; ++i)
        file += w.interface(i);
    const Outcome outcome = read(file + w.packet("a", 0, 65'535) + w.interface());
    EXPECT_EQ(outcome.frames, (Copies{{"a", 0, 1, 65'535}}));
    EXPECT_EQ(outcome.fault, "corrupt at byte 1310784: a section has more than 65536 interfaces");
}

} // namespace
} // namespace weir::io::capture::test
