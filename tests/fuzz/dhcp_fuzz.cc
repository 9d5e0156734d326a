// A datagram of DHCP.
// Instruments: lib/proto/dhcp/protocol.cc
#include "record_transcript.hh"

namespace weir::fuzz {

std::vector<std::string> seeds() {
    using namespace test;
    std::string message = "\2\1\6" + std::string(233, '\0') + number(4, 0x63825363);
    for (const unsigned code : {1, 3, 6, 12, 12, 50, 51, 52, 53, 55, 58, 59, 60, 61})
        message += number(1, code) + counted(1, "\3\1\6\x0F");
    return {message + "\xFF"};
}

void run(std::string_view input) {
    RecordTranscript("dhcp", ParserLimits()).run_datagram(ascii::bytes_of(input));
}

} // namespace weir::fuzz
