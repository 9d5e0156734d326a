// SIP conversations, and the same bytes as a datagram.
// Instruments: lib/proto/sip/protocol.cc
#include "record_transcript.hh"

namespace weir::fuzz {
namespace {

struct SipTranscript final : RecordTranscript {
    explicit SipTranscript(const ParserLimits &limits) : RecordTranscript("sip", limits) {}
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const std::string invite = "INVITE sip:a SIP/2.0\r\nVia: b\r\n c\r\nl: 4\r\n\r\nbo";
    return {invite, seed_of({client(invite), client("y\r\n\r\n" + invite, 1),
                             server("SIP/2.0 200 OK\nContent-Length: 0\n\n")})};
}

void run(std::string_view input) {
    run_turns<SipTranscript>(input);
    SipTranscript(ParserLimits()).run_datagram(ascii::bytes_of(input));
}

} // namespace weir::fuzz
