// HTTP conversations.
// Instruments: lib/proto/http/parser.cc lib/proto/http/head.cc lib/proto/http/body.cc
// Instruments: lib/proto/http/start_line.cc lib/proto/http/message.cc
// Instruments: lib/proto/http/uri.cc lib/proto/http/best_fit.cc
// Instruments: lib/proto/http/dechunker.cc lib/proto/http/decompressor.cc lib/detect/rules/wide_text.cc
// Instruments: lib/proto/http/content_decoder.cc lib/proto/http/framing.cc
// Instruments: lib/proto/http/stream.cc lib/proto/http/stream_body.cc
// Instruments: lib/proto/http/pairing.cc lib/proto/preamble.cc
#include "../unit/http_transcript.hh"
#include "turns.hh"

namespace weir::fuzz {
namespace {

using namespace proto;

/// How much a damaged stream gives before it fails depends on the cuts, so the bytes of coded
/// bodies are decoded but not compared.
class Transcript final : public test::HttpTranscript {
    using HttpTranscript::HttpTranscript;

    void on_body(const HttpMessage &head, const BodyPiece &body) override {
        if (!ascii::contains(head.head(), "-encoding") || is_only_chunked(head))
            HttpTranscript::on_body(head, body);
    }
    static bool is_only_chunked(const HttpMessage &head) {
        const std::string_view text = head.head();
        return !ascii::contains(text.substr(ascii::find(text, "-encoding") + 1), "-encoding") &&
               head.header("transfer-encoding") == "chunked";
    }
    void on_anomaly(Anomaly anomaly) override {
        if (anomaly != Anomaly::bad_encoding)
            HttpTranscript::on_anomaly(anomaly);
    }
    void on_uninspected(Anomaly anomaly) override {
        if (anomaly == Anomaly::bad_message)
            HttpTranscript::on_uninspected(anomaly);
    }
};

} // namespace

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
        seed_of({server("HTTP/1.1 200 OK\nContent-Encoding: br\n\n\x8b\x01\x80word\x03")}),
        seed_of({server("HTTP/1.1 200 OK\nContent-Encoding: zstd\n\n" + number(4, 0x28B5'2FFD) +
                        number(5, 0x20'0421'0000) + "word")}),
        seed_of({client("PROXY TCP4 a\r\n\x05\x01\x02\x05\x01\x01\x03\x01h80"
                        "PUT / HTTP/1.0\nExpect: 100-continue\n Content-Length: 1, 2\n\n"),
                 server("HTTP/1.1 304 Same\nTransfer-Encoding: chunked\n\n1\na\n0\n\nstray"),
                 client("GET / HTTP/1.1\n\n"), server("HTTP/1.1 204 None\n\n")}),
        seed_of({client("CONNECT a:1 HTTP/1.1\nUpgrade: x\n\n"), server("HTTP/1.1 200 OK\n\n"),
                 client("GET /\n"), server("Hello")})};
}

void run(std::string_view input) {
    run_turns<Transcript>(input);
}

} // namespace weir::fuzz
