// The HTTP parser, on conversations that are cut in many ways.
#include <gtest/gtest.h>
#include <zlib.h>

#include "any_cut.hh"
#include "http_transcript.hh"
#include "protocol/http_uri.hh"

namespace weir::test {
namespace {

using namespace std::string_literals;

Turn get(std::string_view uri = "/") {
    return client(fmt::format("GET {} HTTP/1.1\r\n\r\n", uri));
}
std::string ok(std::string_view body, std::string_view headers = "") {
    return fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", headers, body.size(),
                       body);
}
constexpr int gzip = 31, zlib = 15, raw_deflate = -15;
constexpr const char *gzipped = "Content-Encoding: gzip\r\n";
constexpr const char *chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string compressed(std::string text, int format) {
    z_stream stream{};
    deflateInit2(&stream, 6, Z_DEFLATED, format, 8, Z_DEFAULT_STRATEGY);
    std::string result(deflateBound(&stream, text.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef *>(text.data());
    stream.avail_in = text.size();
    stream.next_out = reinterpret_cast<Bytef *>(result.data());
    stream.avail_out = result.size();
    deflate(&stream, Z_FINISH);
    result.resize(stream.total_out);
    deflateEnd(&stream);
    return result;
}

std::string parsed(const std::vector<Turn> &turns, const ParserLimits &limits = {},
                   bool picked_up = false) {
    return in_any_cut<HttpTranscript>(turns, limits, picked_up);
}

TEST(Http, GivesSnortsBuffersAndOffsets) {
    HttpTranscript seen;
    seen.run({client("POST / HTTP/1.1\r\nCookie: a=1\r\nHOST : x\r\ncookie:b\r\n"
                     "Content-Length: 2\r\n\r\nhi"),
              server("HTTP/1.0 404 Not  Found\r\nSet-Cookie: s\r\n\r\nabc")},
             whole);
    EXPECT_EQ(seen.text, "<0 POST />hi$<0 404>abc$");
    EXPECT_EQ(seen.details,
              "0-71 [] [Cookie: \r\nHOST : x\r\ncookie:\r\nContent-Length: 2\r\n\r\n] [a=1b] [x];"
              "HTTP/1.1 ends at 73 with 2;"
              "0-42 [Not  Found] [\r\nSet-Cookie: \r\n\r\n] [s] [];HTTP/1.0 ends at 45 with 3;");
}

TEST(Http, PairsPipelinedMessagesAndKnowsWhichHaveNoBody) {
    const std::string length = "\r\nContent-Length: 9\r\n\r\n";
    EXPECT_EQ(
        parsed({get("/a"), client("HEAD /b HTTP/1.1\r\n\r\n"), get("/c"), get("/d"), get("/e"),
                server(ok("A") + "HTTP/1.1 200 OK" + length + "HTTP/1.1 304 Same" + length +
                       "HTTP/1.1 204 None" + length + ok("E"))}),
        "<0 GET /a>$<1 HEAD /b>$<2 GET /c>$<3 GET /d>$<4 GET /e>$"
        "<0 200>A$<1 200>$<2 304>$<3 204>$<4 200>E$");
}

TEST(Http, ContinueIsNotTheAnswer) {
    EXPECT_EQ(parsed({client("PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\n"),
                      server("HTTP/1.1 100 Continue\r\n\r\n"), client("up"), server(ok("A"))}),
              "<0 PUT /><0 100>$up$<0 200>A$");
}

TEST(Http, TakesWhatServersTake) {
    const std::pair<std::string, std::string> cases[] = {
        {"FROB /a HTTP/1.1\r\n\r\n", "<0 FROB /a>$"},
        {"get /a http/1.1\n\n", "<0 get /a>$"},
        {"\r\n\r\n  GET \t /a \t HTTP/1.1 \r\r\n\r\r\n", "<0 GET /a>$"},
        {"GET /a b HTTP/1.1\r\n\r\n", "<0 GET /a b>$"},
        {"GET /\x90 HTTP/01.10\r\n\xfe: \0\r\nno colon\r\n\r\n"s, "<0 GET /\x90>$"},
        {"GET /a HTTP/x\r\n\r\n", "<0 GET /a>$"},
        {"PUT / HTTP/1.1\nContent-Length:\n +02\n\nhi\r\n", "<0 PUT />hi$"},
        {"PUT / HTTP/1.1\nContent-Length: 2\nContent-Length: 2\n\nhi", "<0 PUT />hi$"},
        {"PUT / HTTP/1.1\nContent-Length: 2\nContent-Length: 1\n\nhi", "<0 PUT />(bad)hi$"},
        {"PUT / HTTP/1.1\nContent-Length: 1\ntransfer-encoding : Chunked\n\n 2 \nhi\n0\n\n",
         "<0 PUT />hi$"},
        {"GET /never-ends HTTP/1.1\r\nHost: x", "<0 GET /never-ends>!"},
        {"GET /no-line-end", "<0 GET /no-line-end>!"},
    };
    for (const auto &[request, expected] : cases)
        EXPECT_EQ(parsed({client(request)}), expected) << request;
}

TEST(Http, VersionZeroNineHasNoResponseHead) {
    EXPECT_EQ(parsed({client("GET /a\r\n"), server("Hello\nthere")}),
              "<0 GET /a>$<0 >Hello\nthere$");
    EXPECT_EQ(parsed({client("GET /a\r\n"), server(ok("A"))}), "<0 GET /a>$<0 200>A$");
    EXPECT_EQ(parsed({client("HEAD / HTTP/1.1\n\nGET /a\n"), server("Hello")}),
              "<0 HEAD />$<1 GET /a>$<0 >Hello$");
    EXPECT_EQ(parsed({get(), client("GET /a\n"), server(ok("A") + "See HTTP/1.1 200 OK\n\n")}),
              "<0 GET />$<1 GET /a>$<0 200>A$<1 >See HTTP/1.1 200 OK\n\n$");
}

TEST(Http, OtherProtocolsAreForeignAndNoFault) {
    for (const char *opening :
         {"\x16\x03\x01", "SSH-2.0-OpenSSH_9 Debian\r\n", "EHLO example.org\r\n", "GET key\r\n",
          "OPTIONS rtsp://a/b RTSP/1.0\r\n", "PRI * HTTP/2.0\r\n"}) {
        HttpTranscript seen;
        EXPECT_EQ(seen.run({client(opening), server(opening), get()}, whole), "") << opening;
        EXPECT_TRUE(seen.flow.foreign()) << opening;
    }
}

TEST(Http, RemovesChunkFraming) {
    EXPECT_EQ(parsed({get(), get(),
                      server(chunked + "3;a=b\r\none\r\n00A\r\n0123456789\r\n0\r\nX: y z\r\n\r\n"s +
                             ok("B"))}),
              "<0 GET />$<1 GET />$<0 200>one0123456789$<1 200>B$");
    for (const char *size : {"zz", "-1", "fffffffffffffffff"})
        EXPECT_EQ(parsed({server(chunked + "1\r\nA\r\n"s + size + "\r\n" + ok("B"))}),
                  "<0 200>A(bad)!<1 200>B$");
}

TEST(Http, Decompresses) {
    std::string text;
    for (int i = 0; i < 30'000; ++i)
        text += std::to_string(i);
    const std::string expected = "<0 200>" + text + "$";
    const char *deflated = "Content-Encoding: deflate\r\n";
    EXPECT_EQ(parsed({server(ok(compressed(text, gzip), gzipped))}), expected);
    EXPECT_EQ(parsed({server(ok(compressed(text, zlib), deflated))}), expected);
    EXPECT_EQ(parsed({server(ok(compressed(text, raw_deflate), deflated))}), expected);

    const std::string members = compressed("a", gzip) + compressed("b", gzip) + "junk";
    EXPECT_EQ(parsed({server(fmt::format("HTTP/1.1 200 OK\nTransfer-Encoding: gzip, chunked\n\n"
                                         "{:x}\r\n{}\r\n0\r\n\r\n",
                                         members.size(), members))}),
              "<0 200>ab$");
}

TEST(Http, ABodyThatDoesNotDecompressLosesNoLaterMessage) {
    EXPECT_EQ(parsed({server(ok("plain", gzipped) + ok("\x1f\x8b\x07zzzzzzzz", gzipped) +
                             ok("brotli", "Content-Encoding: br\r\n"))}),
              "<0 200>plain$<1 200>(bad)$<2 200>brotli$");
}

TEST(Http, NarrowsWideText) {
    const std::tuple<const char *, std::string, std::string> cases[] = {
        {"text/html; charset=UTF-16LE", "a\0b\0"s, "ab"},
        {"text/html; charset=utf-32be", "\0\0\0a"s, "a"},
        {"text/html", "\xfe\xff\0a\0b"s, "ab"},
        {"text/html", "\xff\xfe\0\0a\0\0\0"s, "a"},
        {"text/html", "a\0b\0c\0"s, "abc"},
        {"text/html", "a\0bcd"s, "a\0bcd"s},
        {"text/html", "a\0"s, "a\0"s},
        {"text/html; charset=utf-8", "a\0b\0"s, "a\0b\0"s},
        {"image/png", "a\0b\0"s, "a\0b\0"s},
    };
    for (const auto &[type, body, expected] : cases)
        EXPECT_EQ(parsed({server(ok(body, fmt::format("Content-Type: {}\r\n", type)))}),
                  "<0 200>" + expected + "$");
}

TEST(Http, LimitsDecompression) {
    ParserLimits limits;
    limits.inflate_size = 4;
    EXPECT_EQ(parsed({server(ok(compressed("1234", gzip), gzipped) +
                             ok(compressed("12345", gzip), gzipped))},
                     limits),
              "<0 200>1234$<1 200>1234(limit)$");

    const std::string bomb = compressed(std::string(4 * mebibyte, 'x'), gzip);
    const std::string text = parsed({server(ok(bomb, gzipped))});
    EXPECT_EQ(std::count(text.begin(), text.end(), 'x'), mebibyte + 100 * 2048);
    EXPECT_EQ(text.substr(text.size() - 8), "(limit)$");
}

TEST(Http, PassesOnTheStartOfAnOversizedHead) {
    ParserLimits limits;
    limits.head_size = 20;
    EXPECT_EQ(parsed({get("/ab"), get("/" + std::string(40, 'a')), get("/c")}, limits),
              "<0 GET /ab>$<1 GET /aaaaaaaaaaaaaaa>!(limit)<2 GET /c>$");
}

TEST(Http, CountsAPipelineThatIsTooDeep) {
    HttpTranscript seen;
    seen.run(std::vector<Turn>(HttpParser::pipeline_limit, get()), whole);
    EXPECT_EQ(seen.counters.pipeline_limited, 0);
    seen.run(std::vector<Turn>(10, get()), whole);
    EXPECT_EQ(seen.counters.pipeline_limited, 1);
    EXPECT_EQ(seen.counters.messages, HttpParser::pipeline_limit + 10);
}

TEST(Http, EvictsTheMessageThatWaitedLongest) {
    ParserLimits limits;
    limits.memory = 5000;
    HttpTranscript seen(limits);
    const std::string start = "GET / HTTP/1.1\r\nX: " + std::string(1500, 'x');
    std::array<HttpFlow, 3> flows{};
    for (HttpFlow &flow : flows)
        seen.parser.feed(flow, to_server, {ascii::bytes_of(start)}, seen);
    EXPECT_EQ(seen.counters.evictions, 1);
    for (HttpFlow &flow : flows)
        seen.parser.feed(flow, to_server,
                         {ascii::bytes_of("\n\nGET /b HTTP/1.1\n\n"), start.size()}, seen);
    EXPECT_EQ(seen.text, "(limit)<0 GET /b>$<0 GET />$<1 GET /b>$<0 GET />$<1 GET /b>$");
}

TEST(Http, JudgesATunnelByItsContent) {
    const Turn connect = client("CONNECT a:443 HTTP/1.1\r\n\r\n");
    const Turn accepted = server("HTTP/1.1 200 OK\r\n\r\n");
    const std::string opened = "<0 CONNECT a:443>$<0 200>$(tunnel)";
    EXPECT_EQ(parsed({connect, client("\x16\x03\n"), accepted, server("\x16\x03\n")}), opened);
    EXPECT_EQ(parsed({connect, accepted, get(), server(ok("A"))}), opened + "<1 GET />$<1 200>A$");
    EXPECT_EQ(parsed({connect, client("\x16\x03\n"),
                      server("HTTP/1.1 407 No\r\nContent-Length: 1\r\n\r\nA"), get()}),
              "<0 CONNECT a:443>$<0 407>A$<1 GET />$");
    EXPECT_EQ(parsed({client("GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"),
                      server("HTTP/1.1 101 Go\r\n\r\n\x81\x02hi\n"), client("\x81\x02hi\n")}),
              "<0 GET />$<0 101>$(tunnel)");
}

TEST(Http, GoesOnAfterAGapInABody) {
    const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n";
    EXPECT_EQ(parsed({server(head + "ab"), server("ef" + ok("B"), 2)}),
              "<0 200>ab(lost 2)ef$<1 200>B$");
    EXPECT_EQ(parsed({server(head + "ab"), server(ok("B"), 4)}), "<0 200>ab$<1 200>B$");
    EXPECT_EQ(parsed({server(chunked + "6\r\nab"s), server("ef\r\n0\r\n\r\n", 2)}),
              "<0 200>ab(lost 2)ef$");
    EXPECT_EQ(parsed({server(chunked + "6\r\nab"s), server("HTTP/ tail" + ok("B"), 50)}),
              "<0 200>ab!<1 200>B$");
}

TEST(Http, KeepsPairsAfterAGapThatTookAHead) {
    EXPECT_EQ(parsed({get("/a"), get("/b"), server("tail" + ok("B"), 99)}),
              "<0 GET /a>$<1 GET /b>$<1 200>B$");
    EXPECT_EQ(
        parsed({server(ok("A")), client("x=1UNLOCK /b HTTP/1.1\r\n\r\n", 99), server(ok("B"))}),
        "<0 200>A$<1 UNLOCK /b>$<1 200>B$");
}

TEST(Http, PicksUpMidStreamButNotForever) {
    EXPECT_EQ(parsed({server("end of a page" + ok("A")), get()}, {}, true), "<0 200>A$<1 GET />$");
    const Turn download = server(std::string(70'000, 'x'));
    EXPECT_EQ(parsed({download, server(ok("A"))}, {}, true), "");
    EXPECT_EQ(parsed({download, get(), server(ok("A"))}, {}, true), "<0 GET />$<0 200>A$");
}

TEST(Http, FindsOutWhichEndOfAPickedUpFlowIsTheClient) {
    EXPECT_EQ(parsed({server("HEAD / HTTP/1.1\r\n\r\n"), client(ok("") + ok("A"))}, {}, true),
              "<0 HEAD />$<0 200>$<1 200>A$");
}

TEST(Http, ReportsJunkBetweenMessagesOnce) {
    EXPECT_EQ(parsed({get("/a"), client("junk\r\nmore\r\n"), get("/b")}),
              "<0 GET /a>$(bad)<1 GET /b>$");
}

TEST(HttpUri, IsNormalisedAsSnortDoes) {
    const std::pair<const char *, const char *> cases[] = {
        {"/a%20b+c%2Bd", "/a b c d"},
        {"/%2541%%34%31%u0041%U0041", "/AAAA"},
        {"//a///b\\c/./d/../e", "/a/b/c/e"},
        {"/../../%2e%2e%2fa", "/a"},
        {"/a/..", "/a/.."},
        {"/a/.b/..c/", "/a/.b/..c/"},
        {"/a?b/../c//d", "/a?b/../c/d"},
        {"/a%3f/../b", "/b"},
        {"/a/..%c0%af%ef%bc%a1%u2215", "/A/"},
        {"/%zz%c3%a9%", "/\xffz\xff\xff"},
        {"HTTP://host:80/a%41", "/aA"},
        {"host:443", "host:443"},
    };
    for (const auto &[raw, normal] : cases) {
        std::string storage;
        EXPECT_EQ(normalize_uri(raw, storage), normal) << raw;
    }
}

} // namespace
} // namespace weir::test
