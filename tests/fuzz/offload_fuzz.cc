// Frames that the kernel has merged, and what it says about them.
// Instruments: lib/io/live/offload.cc
#include "../unit/decode_frames.hh"
#include "io/live/offload.hh"
#include "support.hh"

namespace weir::fuzz {

using namespace io;

using namespace frames;
using live::Offload;

std::vector<std::string> seeds() {
    const auto merged = [](Offload::Kind kind, const Data &datagram) {
        return u8(0) + u8(kind) + u16(4) + u16(34) + u16(16) + ethernet(datagram);
    };
    const Data segment = ip(hosts4, protocol::tcp, tcp("in three parts"));
    return {merged(Offload::tcp4, segment), merged(Offload::tcp4, ip(routers, 4, segment)),
            merged(Offload::tcp6, ip(hosts6, protocol::tcp, tcp("in two"))),
            merged(Offload::udp, ip(hosts4, protocol::udp, udp("datagrams")))};
}

void run(std::string_view input) {
    Tape tape(input);
    const Offload offload{tape.u8(), tape.u8(), 0, tape.u16(), tape.u16(), tape.u16()};
    const std::string_view given = tape.take(input.size());
    std::vector<uint8_t> bytes(given.begin(), given.end());
    const Frame frame{
        {bytes.data(), bytes.size()}, 0, static_cast<uint32_t>(bytes.size()), link_type::ethernet};

    live::Splitter splitter;
    if (!splitter.start(frame, offload))
        return live::finish_checksum(frame, offload);
    size_t count = 0;
    for (Frame segment; splitter.next(segment); ++count)
        EXPECT_LE(segment.bytes.size, bytes.size());
    EXPECT_LE(count, bytes.size() / offload.segment_size + 1);
}

} // namespace weir::fuzz
