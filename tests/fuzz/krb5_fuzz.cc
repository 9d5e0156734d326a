// Kerberos over TCP, and the same bytes as a datagram.
// Instruments: lib/proto/krb5/protocol.cc
#include "windows_seeds.hh"

namespace weir::fuzz {
namespace {

struct Krb5Transcript final : RecordTranscript {
    explicit Krb5Transcript(const ParserLimits &limits) : RecordTranscript("krb5", limits) {}
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const std::string five = der(2, "\5"), realm = der(0x1B, "REALM"), name = krb5_name();
    const std::string request =
        der(0x6A, der_members(1, {five, five, "", der_members(1, {name, realm, name})}));
    const std::string reply =
        der(0x6B, der_members(0, {five, five, "", realm, name, krb5_ticket(), krb5_encrypted()}));
    const std::string error =
        der(0x7E, der_members(0, {five, five, "", "", "", "", five, realm, name, realm, name}));
    return {request, reply, error,
            seed_of({client(counted(4, request)), server(counted(4, error) + counted(4, reply)),
                     client("lost" + counted(4, request), 9)})};
}

void run(std::string_view input) {
    run_turns<Krb5Transcript>(input);
    Krb5Transcript({}).run_datagram(ascii::bytes_of(input));
}

} // namespace weir::fuzz
