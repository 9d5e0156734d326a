// HTTP conversations.
// Instruments: lib/protocol/http_parser.cc lib/protocol/http_head.cc lib/protocol/http_body.cc
// Instruments: lib/protocol/http_start_line.cc lib/protocol/http_message.cc
// Instruments: lib/protocol/http_uri.cc lib/protocol/best_fit.cc
// Instruments: lib/protocol/dechunker.cc lib/protocol/inflater.cc lib/protocol/wide_text.cc
#include "../unit/http_transcript.hh"
#include "turns.hh"

namespace weir::fuzz {

std::vector<std::string> seeds() {
    using namespace test;
    const std::string stored = "\x01" + number(4, 0x0C00'F3FF) + "hello, world";
    const std::string gzip =
        number(4, 0x1F8B'0800) + number(6, 0) + stored + number(8, 0x0C00'0000);
    return {
        seed_of(
            {client("GET http://a:1/b/../%2541%u2215%c0%af?+ HTTP/1.1\r\nCookie: a\r\n b\r\n\r\n"
                    "HEAD / HTTP/1.0\nHost: [::1]:80\n\n"),
             server("HTTP/1.1 200 OK\r\nSet-Cookie: c\r\nContent-Length: 4\r\n\r\nab"),
             server("dHTTP/1.1 304 Same\r\n\r\n", 1)}),
        seed_of({client("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"),
                 server("HTTP/1.1 100 Continue\r\n\r\n"),
                 client("2;x\r\nhi\r\n0\r\nA: b\r\n\r\n")}),
        seed_of({server("HTTP/1.1 200 OK\nContent-Encoding: gzip\n\n" + gzip + gzip)}),
        seed_of({server("HTTP/1.1 200 OK\nContent-Encoding: deflate\n\n" + stored)}),
        seed_of({server("HTTP/1.1 200 OK\nContent-Type: text/a; utf-16\n\n\xfe\xff wide")}),
        seed_of({client("CONNECT a:1 HTTP/1.1\nUpgrade: x\n\n"), server("HTTP/1.1 200 OK\n\n"),
                 client("GET /\n"), server("Hello")})};
}

void run(std::string_view input) {
    run_turns<test::HttpTranscript>(input);
}

} // namespace weir::fuzz
