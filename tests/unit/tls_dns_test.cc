// The TLS and DNS parsers, on conversations that are cut in many ways.
#include <gtest/gtest.h>

#include "base/md5.hh"
#include "any_cut.hh"
#include "dns_transcript.hh"
#include "tls_transcript.hh"

namespace weir::test {
namespace {

using namespace proto;

std::string tls(const std::vector<Turn> &turns, bool midstream = false) {
    return in_any_cut<TlsTranscript>(turns, {}, midstream);
}
std::string handshake(const std::string &messages) {
    return tls_record(22, messages);
}
std::string change_cipher() {
    return tls_record(20, "\x01");
}
std::string data() {
    return tls_record(23, "secret");
}
Turn hello() {
    return client(handshake(client_hello()));
}

TEST(Tls, FingerprintsLeaveOutGrease) {
    TlsTranscript seen;
    seen.run({hello(), server(handshake(server_hello(0x0304)))}, whole);
    EXPECT_EQ(seen.details,
              "771,4865-4866-4867-49195-49199-49196-49200-52393-52392-49171-49172-156-157-47-53,"
              "0-16-10-11-13-43-5-18-21-23-27-35-45-51-17513-65281,29-23,0 "
              "t13d1516h2_8daaf6152771_e5627efa2ab1 h2,http/1.1;771,4865,43 - ;");
    EXPECT_EQ(md5_hex("771,4,65281"), "c253ec3ad88e42f8da4032682892f9a0");
}

TEST(Tls, MessagesMaySpanRecordsAndShareThem) {
    std::string records;
    for (const char byte : client_hello())
        records += handshake({byte});
    EXPECT_EQ(tls({client(records), server(handshake(server_hello(0x0303) + certificates("own")))}),
              "<example.org><TLS 1.2>[own]");
}

TEST(Tls, IsEncryptedOnlyOnceBothEndsAre) {
    const Turn old = server(handshake(server_hello(0x0303)));
    const Turn modern = server(handshake(server_hello(0x0304)) + change_cipher() + data());
    const Turn finished = client(change_cipher() + handshake(server_hello(0x0300)));
    EXPECT_EQ(tls({hello(), old, finished, client(data())}), "<example.org><TLS 1.2>");
    EXPECT_EQ(tls({hello(), old, finished, server(change_cipher())}), "<example.org><TLS 1.2>$");
    EXPECT_EQ(tls({hello(), modern, client(change_cipher())}), "<example.org><TLS 1.3>");
    EXPECT_EQ(tls({hello(), modern, client(data() + data())}), "<example.org><TLS 1.3>$");
    EXPECT_EQ(tls({hello(), client(data() + data()), server("HTTP/1.1 400 Bad Request\r\n")}),
              "<example.org>");
}

TEST(Tls, WaitsOutARequestToRetry) {
    const std::string retry = number(8, 0xCF21AD74E59A6111) + number(8, 0xBE1D8C021E65B891) +
                              number(8, 0xC2A211167ABB8C5E) + number(8, 0x079E09E2C8A8339C);
    EXPECT_EQ(tls({hello(), server(handshake(server_hello(0x0304, retry)) + change_cipher()),
                   hello(), server(handshake(server_hello(0x0304)) + data()), client(data())}),
              "<example.org><TLS 1.3>$");
}

TEST(Tls, MayFollowAFewTurnsOfSomethingElse) {
    std::vector<Turn> turns = {server("220 mail\r\n"), client("STARTTLS\r\n"),
                               server("220 go\r\n")};
    turns.push_back(hello());
    EXPECT_EQ(tls(turns), "<example.org>");

    for (int i = 0; i < 7; ++i)
        turns.insert(turns.begin() + 1, {client("NOOP\r\n"), server("250\r\n")});
    TlsTranscript seen;
    EXPECT_EQ(seen.run(turns, whole), "");
    EXPECT_TRUE(seen.flow.finished());
}

TEST(Tls, GoesOnAfterAGap) {
    const std::string flight = handshake(server_hello(0x0303) + certificates(std::string(99, 'c')));
    const Turn start = server(flight.substr(0, 80));
    EXPECT_EQ(tls({start, server(flight.substr(90) + data(), 10), client(data())}), "<TLS 1.2>$");
    EXPECT_EQ(tls({start, server("tail" + data(), 5000), client(data())}), "<TLS 1.2>$");
    EXPECT_EQ(tls({server("tail" + data() + data()), client(data())}, true), "$");
    EXPECT_EQ(tls({server("tail" + data() + "text"), client(data())}, true), "");
}

TEST(Tls, ReportsFaultsOfItsOwnFlowsOnly) {
    const std::string cut = handshake(tls_message(2, "\x03\x03short"));
    EXPECT_EQ(tls({server(cut + "junk!")}), "");
    EXPECT_EQ(tls({hello(), server(cut + "junk!")}), "<example.org>(bad)(bad)");
    EXPECT_EQ(tls({server(handshake(server_hello(0x0303) + number(4, 0x0B10'0001)))}),
              "<TLS 1.2>(limit)");
}

TEST(Tls, ReadsBothEndsCertificatesAndKeyExchanges) {
    const Turn flight =
        server(handshake(server_hello(0x0303) + certificates("own") + tls_message(12, "k")));
    const std::string key = tls_message(16, "k");
    EXPECT_EQ(tls({hello(), flight, client(handshake(certificates("mine") + key))}),
              "<example.org><TLS 1.2>[own]K[client mine]k");
    EXPECT_EQ(tls({hello(), flight, client(handshake(tls_message(11, counted(3, "")) + key))}),
              "<example.org><TLS 1.2>[own]Kk");
}

TEST(Tls, ReadsTheHellosOfSsl2) {
    const Turn key = client(ssl2_record(2, "key") + "cipher text");
    EXPECT_EQ(tls({client(ssl2_client_hello(2)), server(ssl2_server_hello("own")), key}),
              "<><SSLv2>[own]k");
    EXPECT_EQ(tls({client(ssl2_client_hello(0x0301)), server(ssl2_server_hello("own")), key,
                   server("cipher text")}),
              "<><SSLv2>[own]k$");
    EXPECT_EQ(tls({client(ssl2_client_hello(0x0301)), server(handshake(server_hello(0x0301))),
                   client(data()), server(data())}),
              "<><TLSv1>$");
    EXPECT_EQ(tls({client(ssl2_record(1, number(2, 2) + std::string(30, 'x')))}), "");
}

TEST(Tls, ACertificateThatIsCutShortIsMalformed) {
    const std::string der = x509("own");
    EXPECT_EQ(Certificate::parse(ascii::bytes_of(der)).value_or(Certificate()).subject, "CN=own");
    for (size_t size = 0; size < der.size(); ++size)
        EXPECT_FALSE(Certificate::parse(ascii::bytes_of(der).first(size)));
}

std::string datagrams(std::initializer_list<std::string> payloads) {
    DnsTranscript seen;
    for (const std::string &payload : payloads)
        seen.parser.datagram(seen.flow, ascii::bytes_of(payload), seen);
    return seen.text;
}
std::string query(uint16_t id) {
    return dns_query(id, dns_name("a.b"));
}

TEST(Dns, FollowsPointers) {
    EXPECT_EQ(datagrams({dns_answer(7, counted(1, "www") + dns_pointer(12))}),
              "<7 example.org www.example.org>");
}

TEST(Dns, PassesOnWhatPrecedesAFault) {
    const std::string label = counted(1, std::string(63, 'x'));
    const std::string first = "<1 a.b>";
    EXPECT_EQ(datagrams({query(1), dns_answer(2, dns_pointer(29))}),
              first + "(limit)<2 example.org>");
    const std::string too_long = label + label + label + label + '\0';
    for (const std::string &owner :
         {dns_pointer(999), counted(1, std::string(64, 'x')) + '\0', too_long})
        EXPECT_EQ(datagrams({query(1), dns_answer(2, owner)}), first + "(bad)<2 example.org>");
    EXPECT_EQ(datagrams({query(1), "short"}), first + "(bad)");
}

TEST(Dns, GivesUpOnOtherDatagrams) {
    const std::string netbios = dns_query(1, dns_name(std::string(32, 'C')));
    const std::string zeros(48, '\0');
    EXPECT_EQ(datagrams({netbios, zeros, "ping", query(1)}), "<1 a.b>");
    EXPECT_EQ(datagrams({netbios, zeros, "ping", "ping", query(1)}), "");
}

TEST(Dns, ReadsStreamsAndGoesOnAfterAGap) {
    const auto dns = [](const std::vector<Turn> &turns) {
        return in_any_cut<DnsTranscript>(turns);
    };
    const std::string one = counted(2, query(1));
    const std::string two = counted(2, query(2));
    EXPECT_EQ(dns({client(one + two), server(two)}), "<1 a.b><2 a.b><2 a.b>");
    EXPECT_EQ(dns({client(one + one.substr(0, 5)), client(one.substr(9) + two, 4)}),
              "<1 a.b><2 a.b>");
    EXPECT_EQ(dns({client(one), client("some tail" + two, 100)}), "<1 a.b><2 a.b>");
    EXPECT_EQ(dns({client(two, 23)}), "<2 a.b>");
}

TEST(Dns, GivesUpOnOtherStreams) {
    DnsTranscript seen;
    EXPECT_EQ(seen.run({hello(), server("HTTP/1.1 400 Bad Request\r\n")}, whole), "");
    EXPECT_TRUE(seen.flow.other_protocol());
}

} // namespace
} // namespace weir::test
