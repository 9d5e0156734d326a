// DCERPC over TCP, and the same turns as datagrams.
// Instruments: lib/proto/dcerpc/protocol.cc
#include "windows_seeds.hh"

namespace weir::fuzz {
namespace {

struct DcerpcTranscript final : RecordTranscript {
    explicit DcerpcTranscript(const ParserLimits &limits) : RecordTranscript("dcerpc", limits) {}
};

std::string rpc_datagram(uint8_t type, uint8_t flags, uint16_t fragment) {
    return "\4" + little(1, type) + little(2, flags) + little(4, 0x10) + zeros(66) + little(2, 4) +
           little(4, fragment) + "stub";
}

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const std::string stub = zeros(8) + std::string(20, 's'), trailer = "\n\5\2" + zeros(5) + "key";
    return {seed_of({client(rpc_bind()), server(rpc_bind_ack()),
                     client(rpc_pdu(0, 0x81, stub) + rpc_pdu(0, 0x82, stub + trailer, 3)),
                     server(rpc_pdu(2, 1, stub) + rpc_pdu(3, 3, stub)),
                     client("lost" + rpc_pdu(0, 3, stub), 9), server(rpc_pdu(2, 3, stub))}),
            seed_of({client(rpc_datagram(0, 6, 2)), client(rpc_datagram(0, 4, 0)),
                     client(rpc_datagram(0, 4, 1)), server(rpc_datagram(2, 0, 0))})};
}

void run(std::string_view input) {
    run_turns<DcerpcTranscript>(input);
    std::vector<test::Turn> turns;
    for (Tape tape(input.substr(input.empty() ? 0 : 1)); !tape.empty();)
        turns.push_back(
            {static_cast<Direction>(tape.u8() & 1), std::string(tape.take(tape.u16()))});
    DcerpcTranscript({}).run_datagrams(turns);
}

} // namespace weir::fuzz
