// The HTTP parser, on conversations that are cut in many ways.
#include <gtest/gtest.h>

#include "http_turns.hh"
#include "proto/http/uri.hh"

namespace weir::test {
namespace {

using namespace proto;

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
        {"PUT / HTTP/1.1\nContent-Length: 1, 2\n\nhi", "<0 PUT />(bad)hi$"},
        {"PUT / HTTP/1.1\r\n Content-Length: 2\r\n\r\nhi", "<0 PUT />hi$"},
        {"PUT / HTTP/1.1\r\nA: b\r\n Content-Length: 2\r\n\r\nhi", "<0 PUT />hi$"},
        {"PUT / HTTP/1.1\r\nA: b\rContent-Length: 2\r\n\r\nhi", "<0 PUT />hi$"},
        {"\x85GET\xa0/\xc3\xa0\x1cHTTP/1.1\r\n\r\n", "<0 GET /\xff>$"},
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

TEST(Http, OtherProtocolsAreNoFault) {
    for (const char *opening :
         {"\x16\x03\x01", "SSH-2.0-OpenSSH_9 Debian\r\n", "EHLO example.org\r\n", "GET key\r\n",
          "OPTIONS rtsp://a/b RTSP/1.0\r\n", "PRI * HTTP/2.0\r\n"}) {
        HttpTranscript seen;
        EXPECT_EQ(seen.run({client(opening), server(opening), get()}, whole), "") << opening;
        EXPECT_TRUE(seen.flow.other_protocol()) << opening;
    }
}

TEST(Http, PassesOnTheStartOfAnOversizedHead) {
    ParserLimits limits;
    limits.head_size = 20;
    EXPECT_EQ(parsed({get("/ab"), get("/" + std::string(40, 'a')), get("/c")}, limits),
              "<0 GET /ab>$<1 GET /aaaaaaaaaaaaaaa>!<2 GET /c>$BLOCK(limit)");
}

TEST(Http, FramesResponsesInAPipelineUpToItsLimit) {
    for (const uint32_t excess : {0, 1}) {
        std::vector<Turn> turns(HttpPairing::request_limit + excess, get());
        turns.front() = client("HEAD / HTTP/1.1\r\n\r\n");
        turns.push_back(server("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + ok("B")));
        HttpTranscript seen;
        const std::string_view text = seen.run(turns, whole);
        EXPECT_EQ(seen.counters.pipeline_limited, excess);
        EXPECT_EQ(seen.blocks, excess == 0 ? "" : "BLOCK(limit)");
        EXPECT_EQ(text.substr(text.size() - 17) == "<0 200>$<1 200>B$", excess == 0);
    }
}

TEST(Http, EvictsTheMessageThatWaitedLongest) {
    ParserLimits limits;
    limits.memory = 60'000;
    HttpTranscript seen(limits);
    const std::string start = "GET / HTTP/1.1\r\nX: " + std::string(20'000, 'x');
    std::array<HttpFlow, 3> flows{};
    for (HttpFlow &flow : flows)
        seen.parser.feed(flow, to_server, {ascii::bytes_of(start)}, seen);
    EXPECT_EQ(seen.counters.evictions, 1);
    for (HttpFlow &flow : flows)
        seen.parser.feed(flow, to_server,
                         {ascii::bytes_of("\n\nGET /b HTTP/1.1\n\n"), start.size()}, seen);
    EXPECT_EQ(seen.text, "<0 GET /b>$<0 GET />$<1 GET /b>$<0 GET />$<1 GET /b>$");
    EXPECT_EQ(seen.blocks, "BLOCK(limit)");
}

TEST(Http, LargeMessagesDoNotPushOutSmallOnes) {
    ParserLimits limits;
    limits.memory = limits.head_size = 8 * mebibyte;
    HttpTranscript seen(limits);
    const std::string_view small = "GET /small HTTP/1.1\r\n";
    seen.parser.feed(seen.flow, to_server, {ascii::bytes_of(small)}, seen);
    const std::string large = "GET / HTTP/1.1\r\nX: " + std::string(2 * mebibyte, 'x');
    std::array<HttpFlow, 10> flows{};
    for (HttpFlow &flow : flows)
        seen.parser.feed(flow, to_server, {ascii::bytes_of(large)}, seen);
    seen.parser.feed(seen.flow, to_server, {ascii::bytes_of("\r\n"), small.size()}, seen);
    EXPECT_EQ(seen.counters.evictions, 7);
    EXPECT_EQ(seen.text + seen.blocks, "<0 GET /small>$");
}

TEST(Http, SkipsTheHeadersOfProxies) {
    const std::string proxy1 = "PROXY TCP4 192.0.2.7 10.0.0.2 51000 80\r\n";
    const std::string proxy2 = "\r\n\r\n\0\r\nQUIT\n\x21\x11"s + counted(2, std::string(300, '\n'));
    const std::string socks4_reply = "\0\x5a\0\0\0\0\0\0"s;
    const std::string socks5_reply = "\5\0\0\1\0\0\0\0\0\0"s;
    const std::vector<Turn> preambles[] = {
        {client(proxy1)},
        {client("PROXY UNKNOWN\r\n")},
        {client(proxy2)},
        {client("\4\1\0P\1\2\3\4user\0"s), server(socks4_reply)},
        {client("\4\1\0P\0\0\0\1\0host\0"s), server(socks4_reply)},
        {client("\5\1\0"s), server("\5\0"s), client("\5\1\0\3\4host\0P"s), server(socks5_reply)},
        {client(proxy1 + "\5\2\0\2"s), server("\5\2"), client("\1\1u\2pw"), server("\1\0"s),
         client("\5\1\0\4"s + std::string(18, 'G')), server(socks5_reply)}};
    for (std::vector<Turn> turns : preambles) {
        turns.insert(turns.end(), {get("/a"), server(ok("A"))});
        EXPECT_EQ(parsed(turns), "<0 GET /a>$<0 200>A$") << turns.front().bytes;
    }
    EXPECT_EQ(parsed({client("PROXY /a HTTP/1.1\r\n\r\n")}), "<0 PROXY /a>$");
}

TEST(Http, ARefusedClientMayOrMayNotSendItsBody) {
    const Turn put = client("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 6\r\n\r\n");
    const Turn refusal = server("HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n");
    EXPECT_EQ(parsed({put, refusal, get("/b")}), "<0 PUT /><0 401>$$<1 GET /b>$");
    EXPECT_EQ(parsed({put, refusal, client("GETTER"), get("/b")}),
              "<0 PUT /><0 401>$GETTER$<1 GET /b>$");
    EXPECT_EQ(parsed({put, server(ok("")), client("GET /b")}), "<0 PUT /><0 200>$GET /b$");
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
    EXPECT_EQ(parsed({client("x=1UNLOCK /b HTTP/1.1\r\n\r\n", 99), server(ok("A") + ok("B"))}),
              "<1 UNLOCK /b>$<0 200>A$<1 200>B$");
}

TEST(Http, PicksUpMidStreamButNotForever) {
    EXPECT_EQ(parsed({server("end of a page" + ok("A")), get()}, {}, true), "<0 200>A$<1 GET />$");
    const Turn download = server(std::string(70'000, 'x'));
    EXPECT_EQ(parsed({download, server(ok("A"))}, {}, true), "");
    EXPECT_EQ(parsed({download, get(), server(ok("A"))}, {}, true), "<0 GET />$<0 200>A$");
}

TEST(Http, FindsOutWhichEndOfAMidstreamFlowIsTheClient) {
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
