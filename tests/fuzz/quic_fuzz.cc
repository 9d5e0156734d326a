// QUIC datagrams, and the JSON of their records.
// Instruments: lib/proto/quic/parser.cc lib/proto/tls/hello.cc tests/fuzz/null_ciphers.cc
#include "../unit/tls_transcript.hh"
#include "output/eve/eve_transactions.hh"
#include "proto/quic/parser.hh"
#include "turns.hh"
#include "weir/protocol.hh"

namespace weir::fuzz {
namespace {

struct QuicRecorder final : QuicHandler {
    void on_packet(QuicDetail packet, bool of_client) override {
        EXPECT_TRUE(of_client ? packet.ja3s_text.empty() : packet.server_name.empty());
        output::Line line;
        output::JsonWriter json(line);
        json.begin_record();
        output::add_eve_fields(json, *find_protocol("quic"), packet);
        json.end_record();
    }
    void on_anomaly(Anomaly) override {}
    void on_uninspected(Anomaly) override {}
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const auto sized = [](const std::string &bytes) {
        return number(2, 0x4000 | bytes.size()) + bytes;
    };
    const auto crypto = [&](size_t offset, const std::string &bytes) {
        return "\6" + number(2, 0x4000 | offset) + sized(bytes);
    };
    const auto initial = [&](uint32_t version, const std::string &frames) {
        return "\xC0" + number(4, version) + counted(1, "original") + number(2, 0) +
               sized('\0' + frames + std::string(20, '\0'));
    };
    const std::string hello = client_hello();
    const std::string google =
        "CHLO" + number(4, 0x01000000) + "SNI" + number(5, 0x03000000) + "a.b";
    const std::string stream = std::string(12, 'h') + "\xA0\1" + counted(2, google);
    return {
        seed_of({client(initial(1, crypto(20, hello.substr(20))) +
                        initial(1, crypto(0, hello.substr(0, 20)))),
                 server(initial(1, number(5, 0x02'0000'0000) + crypto(0, server_hello(0x0304))))}),
        seed_of({client(initial(QuicKeys::google_50, number(2, 0x0800) + sized(google)))}),
        seed_of(
            {client("\x09originalQ043\1" + stream), client("\xC0Q046\x50original\1" + stream)})};
}

void run(std::string_view input) {
    Tape tape(input);
    ParserLimits limits;
    limits.memory = tape.one_of<uint64_t>({limits.memory, 0});
    ParserCounters counters;
    QuicParser parser(limits, counters);
    std::array<QuicFlow, 2> flows{}; // so that one can evict the other
    QuicRecorder recorder;
    for (const test::Turn &turn : turns_on(tape)) {
        const std::vector<uint8_t> payload(turn.bytes.begin(), turn.bytes.end());
        parser.datagram(flows[turn.gap % 2], turn.direction, {payload.data(), payload.size()},
                        recorder);
    }
}

} // namespace weir::fuzz
