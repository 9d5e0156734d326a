#include <fmt/format.h>

#include "output/zeek/conn_summary.hh"
#include "output/zeek/local_address.hh"
#include "output/zeek/zeek_service.hh"
#include "output_support.hh"

namespace weir::output_test {
namespace {

using namespace output;

/// Plays a connection, one letter a packet, in capitals from the client: `S` SYN, `H` SYN-ACK,
/// `A` ACK, `D` ten new bytes, `T` the last ten again, `W` zero window, `F` FIN, `R` RST, `Q` SYN
/// with FIN, `I` FIN with RST. Returns the state, history and payload sizes.
std::string play(Flow flow, const std::string &script) {
    using namespace tcp_flag;
    constexpr std::string_view letters = "SHADTWFRQI";
    constexpr uint8_t flags_of[] = {syn, syn | ack, ack, ack,       ack,
                                    ack, fin | ack, rst, syn | fin, fin | rst};

    ConnSummary summary{};
    uint32_t next[] = {UINT32_MAX - 5, 5000};
    for (const char step : script) {
        const Direction direction = std::isupper(step) ? to_server : to_client;
        const char letter = static_cast<char>(std::toupper(step));
        const uint8_t flags = flags_of[letters.find(letter)];
        const uint32_t length = letter == 'D' || letter == 'T' ? 10 : 0;
        if (letter == 'T')
            next[direction] -= length;
        const uint32_t header[5] = {0, htonl(next[direction]), htonl(next[opposite(direction)]),
                                    htonl(flags << 16 | (letter == 'W' ? 0 : 1000))};
        next[direction] += length + __builtin_popcount(flags & (syn | fin));

        Packet packet{};
        packet.transport = {reinterpret_cast<const uint8_t *>(header), sizeof header};
        packet.payload_length = length;
        packet.sender = flow.client ^ direction;
        summary.add_packet(flow, packet, 0);
    }
    return fmt::format("{} {} {} {}", summary.state(flow), summary.history(flow),
                       summary.payload_bytes(flow, to_server),
                       summary.payload_bytes(flow, to_client));
}

TEST(ConnSummary, StatesAndHistories) {
    const std::pair<const char *, const char *> cases[] = {
        {"S", "S0 S 0 0"},
        {"ShA", "S1 ShA 0 0"},
        {"ShADaDdAFfA", "SF ShADadFf 20 10"},
        {"ShADFa", "S2 ShADFa 10 0"},
        {"ShAdfA", "S3 ShAdf 0 10"},
        {"Sr", "REJ Sr 0 0"},
        {"ShADR", "RSTO ShADR 10 0"},
        {"ShADr", "RSTR ShADr 10 0"},
        {"ShADFfR", "SF ShADFfR 10 0"},
        {"ShADFRf", "SF ShADFRf 10 0"},
        {"SR", "RSTOS0 SR 0 0"},
        {"SDAR", "OTH SDAR 10 0"},
        {"hr", "RSTRH ^hr 0 0"},
        {"SF", "SH SF 0 0"},
        {"hf", "SHR ^hf 0 0"},
        {"DadA", "OTH DadA 10 10"},
        {"SS", "S0 SS 0 0"},
        {"ShADTwa", "S1 ShADTaw 10 0"},
        {"Q", "SH Q 0 0"},
        {"ShAii", "RSTR ShAi 0 0"},
    };
    const Flow reversed = flow_between(protocol::tcp, "10.0.0.2", 40000, "10.0.0.1", 80);
    for (const auto &[script, expected] : cases) {
        EXPECT_EQ(play(web_flow(), script), expected) << script;
        EXPECT_EQ(play(reversed, script), expected) << script;
    }
}

TEST(ConnSummary, RetransmissionsAreCountedInPowersOfTen) {
    EXPECT_EQ(play(web_flow(), "ShAD" + std::string(9, 'T')), "S1 ShADT 10 0");
    EXPECT_EQ(play(web_flow(), "ShAD" + std::string(99, 'T')), "S1 ShADTT 10 0");
    EXPECT_EQ(play(web_flow(), "ShAD" + std::string(100, 'T')), "S1 ShADTTT 10 0");
}

TEST(ConnSummary, ALongHistoryIsCut) {
    EXPECT_EQ(play(web_flow(), std::string(100, 'S')),
              "S0 " + std::string(ConnSummary::history_limit - 1, 'S') + "X 0 0");
}

TEST(ZeekService, NamesDependOnTheTransport) {
    const Flow udp = flow_between(protocol::udp, "10.0.0.1", 137, "10.0.0.2", 137);
    EXPECT_EQ(zeek_service(web_flow(), "tls"), "ssl");
    EXPECT_EQ(zeek_service(web_flow(), "krb5"), "krb_tcp");
    EXPECT_EQ(zeek_service(udp, "krb5"), "krb");
    EXPECT_EQ(zeek_service(udp, "netbios"), "dns");
    EXPECT_EQ(zeek_service(web_flow(), "netbios"), "netbios");
    EXPECT_EQ(zeek_service(web_flow(), "http"), "http");
}

TEST(LocalAddress, BlocksEndWhereTheyShould) {
    const auto local = [](const char *address) {
        const Flow flow = flow_between(protocol::udp, address, 0, address, 0);
        return is_local(flow.source(to_server), flow.key.ip_version);
    };
    for (const char *address : {"10.1.2.3", "172.31.255.255", "100.127.0.1", "255.255.255.255",
                                "::1", "fd00::1", "fe80::1", "2001:db8::1", "2002:c0a8:101::1"})
        EXPECT_TRUE(local(address)) << address;
    for (const char *address : {"8.8.8.8", "172.32.0.0", "100.128.0.1", "224.0.1.1", "::2",
                                "ff02::1", "2001:470::1", "2002:808:808::1", "a00::1"})
        EXPECT_FALSE(local(address)) << address;
}

} // namespace
} // namespace weir::output_test
