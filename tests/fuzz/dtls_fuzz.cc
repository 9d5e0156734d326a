// DTLS datagrams.
// Instruments: lib/proto/tls/dtls_parser.cc
#include "../unit/tls_transcript.hh"
#include "proto/tls/dtls_parser.hh"
#include "turns.hh"

namespace weir::fuzz {

std::vector<std::string> seeds() {
    using namespace test;
    const auto record = [](uint16_t epoch, const std::string &body) {
        return number(3, 0x16FEFD) + number(2, epoch) + number(6, 0) + counted(2, body);
    };
    const auto fragment = [&](const std::string &message, size_t offset = 0,
                              size_t size = SIZE_MAX) {
        return record(0, message.substr(0, 4) + number(2, 0) + number(3, offset) +
                             counted(3, message.substr(4 + offset, size)));
    };
    constexpr size_t cookie_at = 35;
    const std::string hello =
        tls_message(1, client_hello().substr(4).insert(cookie_at, counted(1, "cookie")));
    return {seed_of({client(fragment(hello, 20)), client(fragment(hello, 0, 30)),
                     server(fragment(certificates(x509("own"))) + fragment(server_hello(0xFEFD))),
                     client(record(1, "secret")), server("/secret")})};
}

void run(std::string_view input) {
    Tape tape(input);
    ParserLimits limits;
    limits.memory = tape.one_of<uint64_t>({limits.memory, 0});
    test::TlsTranscript seen;
    DtlsParser parser(limits, seen.counters);
    std::array<DtlsFlow, 2> flows{}; // so that one can evict the other
    for (const test::Turn &turn : turns_on(tape)) {
        const std::vector<uint8_t> payload(turn.bytes.begin(), turn.bytes.end());
        parser.datagram(flows[turn.gap % 2], turn.direction, {payload.data(), payload.size()},
                        seen);
    }
}

} // namespace weir::fuzz
