// HTTP bodies: where they end, and how they are decoded.
#include <gtest/gtest.h>
#include <zlib.h>
#include <zstd.h>

#include "http_turns.hh"

namespace weir::test {
namespace {

using namespace proto;

constexpr int gzip = 31, zlib = 15, raw_deflate = -15;

std::string compressed(std::string text, int format) {
    z_stream stream{};
    deflateInit2(&stream, 9, Z_DEFLATED, format, 8, Z_DEFAULT_STRATEGY);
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

std::string zstd(std::string_view text) {
    std::string result(ZSTD_compressBound(text.size()), '\0');
    result.resize(ZSTD_compress(result.data(), result.size(), text.data(), text.size(), 1));
    return result;
}

std::string coded(std::string_view codings, std::string_view body) {
    return ok(body, fmt::format("Content-Encoding: {}\r\n", codings));
}

std::string numbers(int count) {
    std::string text;
    for (int i = 0; i < count; ++i)
        text += std::to_string(i);
    return text;
}

std::string uncut(const std::vector<Turn> &turns, const ParserLimits &limits = {}) {
    return HttpTranscript(limits).run(turns, whole);
}

TEST(HttpChunks, AreRemovedInEveryFormThatAReceiverTakes) {
    for (const char *body : {"3;a=b\r\none\r\n003\r\ntwo\r\n0\r\nX: y z\r\n\r\n",
                             "3\none\n3\ntwo\n0\n\n", " +3 \r\none\r\n0x3\r\ntwo\r\n0\r\n\r\n",
                             "3\r\none\r\n00000000000000000003 junk\r\ntwo\r\n0\r\n\r\n"})
        EXPECT_EQ(parsed({server(chunked + std::string(body) + ok("B"))}),
                  "<0 200>onetwo$<1 200>B$");
}

TEST(HttpChunks, OnWhichReceiversDisagreeAreBlocked) {
    for (const char *size : {"zz", "-1", "fffffffffffffffff"})
        EXPECT_EQ(parsed({server(chunked + "1\r\nA\r\n"s + size + "\r\n" + ok("B"))}),
                  "<0 200>A!<1 200>B$BLOCK(bad)");
    for (const char *body :
         {"1\r\nA\r\n1_0\r\nB\r\n0\r\n\r\n", "1\r\nAxx1\r\nB\r\n0\r\n\r\n",
          "1 junk\r\nA\r\n1\r\nB\r\n0\r\n\r\n", "1\nA\n11\nBxx4\nCCCCxxxxxxxx\n0\n\n"})
        EXPECT_NE(parsed({server(chunked + std::string(body))}).find("BLOCK"), std::string::npos)
            << body;
    EXPECT_EQ(parsed({server(chunked + "1\nA\n11\nplain text, whole\n0\n\n"s)}),
              "<0 200>Aplain text, whole$");
}

TEST(HttpChunks, ThatAreDeclaredNeedNotBeUsed) {
    const std::string old = "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    EXPECT_EQ(parsed({server(old + "Some text")}), "<0 200>(bad)Some text$");
    EXPECT_EQ(parsed({server(old + "Added text")}), "<0 200>(bad)Added text$");
    EXPECT_EQ(parsed({server(old + "1;text")}), "<0 200>(bad)1;text$");
    EXPECT_EQ(parsed({server(old + "1\r\nA\r\n0\r\n\r\nmore")}), "<0 200>Amore$");
    EXPECT_EQ(parsed({server(old + "1\r\nA\r\n0;text\r\n\r\n")}), "<0 200>A$BLOCK(bad)");
}

TEST(HttpFraming, AnUncertainBodyIsReadToItsFurthestEnd) {
    const std::string head = "HTTP/1.1 200 OK\r\nContent-Length : 2\r\n\r\n";
    EXPECT_EQ(parsed({get(), server(head + "abcd")}), "<0 GET />$<0 200>abcd$");
    EXPECT_EQ(parsed({get(), server(head + "ab"), get(), server(ok("B"))}),
              "<0 GET />$<0 200>ab<1 GET />$$<1 200>B$");
    EXPECT_EQ(parsed({get(), server(head + "ab" + ok("B"))}),
              "<0 GET />$<0 200>ab$<1 200>B$BLOCK(bad)");
    EXPECT_EQ(parsed({client("PUT / HTTP/1.1\nTransfer-Encoding: chunked\nContent-Length: 7\n\n"
                             "0\n\nmore")}),
              "<0 PUT />more$");
    EXPECT_EQ(parsed({client("PUT / HTTP/1.1\nContent-Length: 1_0\n\n0123456789")}),
              "<0 PUT />(bad)0123456789$");
}

TEST(HttpFraming, AMessageInsideAnUncertainBodyIsBlocked) {
    for (const char *headers : {"Content-Length: 0\nContent-Length: 16", "Content-Length : 16"})
        EXPECT_NE(parsed({client(fmt::format("PUT / HTTP/1.1\n{}\n\nGET / HTTP/1.1\n\n", headers))})
                      .find("BLOCK(bad)"),
                  std::string::npos);
    EXPECT_EQ(parsed({client("PUT / HTTP/1.1\nContent-Length: 16\n\nGET / HTTP/1.1\n\n")}),
              "<0 PUT />GET / HTTP/1.1\n\n$");
}

TEST(HttpFraming, BytesAfterAResponseAreReadAsABody) {
    EXPECT_EQ(parsed({server("HTTP/1.1 204 None\r\nTransfer-Encoding: chunked\r\n\r\n"
                             "1\r\nA\r\n0\r\n\r\n" +
                             ok("B"))}),
              "<0 204>$(bad)<stray>A$<1 200>B$");
    EXPECT_EQ(
        parsed({client("HEAD / HTTP/1.1\r\n\r\n"), server(coded("gzip", compressed("A", gzip)))}),
        "<0 HEAD />$<0 200>$(bad)<stray>A$");
    EXPECT_EQ(parsed({get(), get(), server(ok("A") + "more HTT" + ok("B"))}),
              "<0 GET />$<1 GET />$<0 200>A$(bad)<stray>more HTT$<1 200>B$");
    EXPECT_EQ(parsed({get(), server("No head")}), "<0 GET />$(bad)<stray>No head$");
    EXPECT_EQ(parsed({get(), server("No head " + ok("A"))}),
              "<0 GET />$(bad)<stray>No head $<0 200>A$BLOCK(bad)");
}

TEST(HttpFraming, AResponseThatNobodyAskedForCannotHideTheNext) {
    const std::string extra = "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n";
    for (const std::string &excess : {extra, extra.substr(0, 20)})
        EXPECT_NE(parsed({get(), server(ok("A") + excess), get(), server(ok("B"))}).find("BLOCK"),
                  std::string::npos);
    EXPECT_EQ(parsed({get(), server(ok("A") + "HTTP/1.1 408 Late\r\n\r\n"), get()}),
              "<0 GET />$<0 200>A$<1 408><2 GET />$$");
}

TEST(HttpCodings, AreUndoneInAnyList) {
    const std::string text = numbers(10'000);
    std::string reserved_flag = compressed(text, gzip);
    reserved_flag[3] = '\xE0';
    const std::pair<const char *, std::string> cases[] = {
        {"gzip", compressed(text, gzip)},
        {"X-Gzip", reserved_flag},
        {"deflate", compressed(text, zlib)},
        {"deflate", compressed(text, raw_deflate)},
        {"deflate", compressed(text, gzip)},
        {"zstd", zstd(text.substr(0, 9)) + zstd(text.substr(9))},
        {"gzip, identity,zstd", zstd(compressed(text, gzip))},
        {"zstd\r\nContent-Encoding: gzip", compressed(zstd(text), gzip)},
        {"UTF-8", text}};
    for (const auto &[codings, body] : cases)
        EXPECT_TRUE(parsed({server(coded(codings, body))}) == "<0 200>" + text + "$") << codings;

    const std::string members = compressed(zstd("a"), gzip) + compressed(zstd("b"), gzip) + "junk";
    EXPECT_EQ(parsed({client(fmt::format("PUT / HTTP/1.1\nTransfer-Encoding: gzip, chunked\n"
                                         "Content-Encoding: zstd\n\n{:x}\r\n{}\r\n0\r\n\r\n",
                                         members.size(), members))}),
              "<0 PUT />abjunk$");
}

TEST(HttpCodings, ABodyThatDoesNotDecodeIsReadAsItIs) {
    for (const char *coding : {"gzip", "deflate", "br", "zstd", "gzip, br", "x-new"}) {
        for (const std::string body :
             {"Some text", "Lorem ipsum", "x marks", "\x1f\x8b\x07zzzzz"}) {
            if (coding[0] == 'x' && body[0] == '\x1f')
                continue;
            HttpTranscript seen;
            std::string text = seen.run({server(coded(coding, body) + ok("B"))}, whole);
            ASSERT_NE(text.find("(coding)"), std::string::npos) << coding << text;
            text.erase(text.find("(coding)"), 8);
            EXPECT_NE(text.find(body + "$<1 200>B$"), std::string::npos) << coding << text;
            EXPECT_EQ(seen.blocks, "");
        }
    }
}

TEST(HttpCodings, TextIsNotHeldBackWhileItPassesForABrotliHeader) {
    const std::string head = "HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\nLorem ipsum";
    HttpTranscript seen;
    seen.parser.feed(seen.flow, to_client, {ascii::bytes_of(head)}, seen);
    EXPECT_EQ(seen.text, "<0 200>Lorem ipsum");
}

TEST(HttpCodings, WhatPrecedesAFaultIsDecoded) {
    // A block of Brotli with four bytes as they are, and then a header with a reserved bit set.
    EXPECT_NE(
        uncut({server(coded("br", "\x8b\x01\x80word\x0e"))}).find("<0 200>word(coding)(again)"),
        std::string::npos);
}

TEST(HttpCodings, WhatAReceiverMayDecodeFurtherIsBlocked) {
    EXPECT_EQ(uncut({server(coded("compress", "\x1f\x9d\x90"))}),
              "<0 200>\x1f\x9d\x90$BLOCK(coding)");
    std::string damaged = compressed(numbers(10'000), gzip) + "\x1f\x8b\x07zzzzzzzz";
    const std::string text = uncut({server(coded("gzip", damaged))});
    EXPECT_EQ(text.substr(text.size() - 22), "zzzzzzzz$BLOCK(coding)");
    EXPECT_NE(uncut({server(coded("br br br br br br br br br", "a"))}).find("BLOCK(limit)"),
              std::string::npos);
}

TEST(HttpCodings, OnlyABombReachesTheLimit) {
    ParserLimits limits;
    limits.inflate_size = 4;
    EXPECT_EQ(parsed({server(coded("gzip", compressed("1234", gzip)) +
                             coded("gzip", compressed("12345", gzip)))},
                     limits),
              "<0 200>1234$<1 200>1234$BLOCK(limit)");

    limits = {};
    limits.inflate_allowance = mebibyte;
    const std::string text(8 * mebibyte, 'x');
    const std::string once = compressed(text, gzip);
    EXPECT_TRUE(uncut({server(coded("gzip", once))}, limits) == "<0 200>" + text + "$");

    // The second bomb of a stream gets no new allowance.
    const std::string bomb = coded("gzip, gzip", compressed(once, gzip));
    HttpTranscript seen(limits);
    EXPECT_LT(seen.run({server(bomb + bomb)}, whole).size(), mebibyte + 2300 * bomb.size());
    EXPECT_EQ(seen.blocks, "BLOCK(limit)BLOCK(limit)");
}

TEST(HttpText, IsNarrowedIfItIsWide) {
    const std::tuple<const char *, std::string, std::string> cases[] = {
        {"text/html; charset=UTF-16LE", "a\0b\0"s, "ab"},
        {"text/html; charset=utf-32be", "\0\0\0a"s, "a"},
        {"text/html; charset=utf-16le", "plain ASCII", "plain ASCII"},
        {"text/html; charset=utf-16le", "\xfe\xff\0a\0b"s, "ab"},
        {"application/json; charset=utf-16", "a\0b\0"s, "ab"},
        {"text/html", "\xfe\xff\0a\0b"s, "ab"},
        {"text/html", "\xff\xfe\0\0a\0\0\0"s, "a"},
        {"text/html", "a\0b\0then ASCII"s, "abthen ASCII"},
        {"text/html", "a\0bcd"s, "a\0bcd"s},
        {"text/html", "a\0"s, "a\0"s},
        {"text/html; charset=utf-8", "a\0b\0"s, "a\0b\0"s},
        {"text/html; charset=utf-8", "\xff\xfez\0"s, "z"},
        {"image/png", "a\0b\0"s, "a\0b\0"s},
    };
    for (const auto &[type, body, expected] : cases)
        EXPECT_EQ(parsed({server(ok(body, fmt::format("Content-Type: {}\r\n", type)))}),
                  "<0 200>" + expected + "$");
}

} // namespace
} // namespace weir::test
