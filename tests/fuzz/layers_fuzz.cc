// Link layers, tunnels, IP and transport headers, over several frames so that fragments meet.
// Instruments: lib/packet/decode/*.cc
#include "../unit/decode_samples.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace frames;

/// A frame's link type, seconds since the last, bytes cut from its end, size and bytes.
Data step(const Data &frame, uint16_t link = link_type::ethernet) {
    return u16(link) + u8(0) + u8(0) + u16(frame.size()) + frame;
}

/// The pieces of a datagram, last first and with a repeat.
Data in_pieces(Hosts hosts, uint8_t next, const Data &body) {
    const auto piece = [&](size_t from, size_t size) {
        return step(ethernet(
            fragment(hosts, next, 7, from, from + size < body.size(), body.substr(from, size))));
    };
    return piece(16, body.size()) + piece(0, 8) + piece(0, 8) + piece(8, 8);
}

DecodeOptions options_from(uint8_t bits) {
    DecodeOptions options;
    options.verify_checksums = bits & 1;
    options.key_on_tunnel = bits & 2;
    options.key_on_vlan = !(bits & 4);
    options.teredo_on_any_port = bits & 8;
    options.tunnel_depth = bits & 16 ? 1 : options.tunnel_depth;
    options.fragment_memory = bits & 32 ? 1000 : 1 << 16;
    return options;
}

} // namespace

std::vector<std::string> seeds() {
    std::vector<std::string> inputs;
    for (const Sample &sample : samples_to_mutate())
        inputs.push_back(u8(0) + step(sample.frame, sample.link));
    for (const Hosts hosts : {hosts4, hosts6}) {
        const Data segment = with_checksum(hosts, protocol::tcp, tcp("hello"));
        const Data pieces = in_pieces(hosts, protocol::tcp, segment);
        inputs.push_back(u8(1).append(pieces).append(pieces));
        const auto inner = [&](size_t from, bool more) {
            const Data piece =
                fragment(hosts4, protocol::tcp, 9, from, more, segment.substr(from, 16));
            return in_pieces(hosts, 4, piece);
        };
        inputs.push_back(u8(0) + inner(0, true) + inner(16, false));
    }
    return inputs;
}

void run(std::string_view input) {
    Tape tape(input);
    const DecodeOptions options = options_from(tape.u8());
    Bench bench(options);
    while (!tape.empty()) {
        const uint16_t link = tape.u16();
        bench.now += tape.u8() * second;
        const size_t cut = tape.u8();
        const Data captured(tape.take(tape.u16()));
        bench.decoder.expire(bench.now);
        bench.feed_cut(captured + Data(cut, 0), captured.size(), link);
        if (bench.decoded == Decoded::flow)
            expect_sound(bench.packet);
        EXPECT_LE(bench.decoder.fragment_memory(), options.fragment_memory);
    }
    bench.decoder.expire(never);
    EXPECT_EQ(bench.decoder.fragment_memory(), 0U);
}

} // namespace weir::fuzz
