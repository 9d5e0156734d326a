// TLS conversations.
// Instruments: lib/proto/tls/parser.cc lib/proto/tls/hello.cc
#include "../unit/tls_transcript.hh"
#include "turns.hh"

namespace weir::fuzz {

std::vector<std::string> seeds() {
    using namespace test;
    const Turn hello = client(tls_record(22, client_hello()));
    const std::string data = tls_record(23, "data");
    return {
        seed_of({client(ssl2_client_hello(2)), server(ssl2_server_hello(x509("own"))),
                 client(ssl2_record(2, "key")), server(data)}),
        seed_of({hello, server(tls_record(22, server_hello(0x0303) + certificates(x509("own")))),
                 client(tls_record(20, "1")), server(tls_record(20, "1"))}),
        seed_of({server("220\r\n"), hello, server(tls_record(22, server_hello(0x0304)) + data),
                 client("tail" + data, 9)})};
}

void run(std::string_view input) {
    run_turns<test::TlsTranscript>(input);
}

} // namespace weir::fuzz
