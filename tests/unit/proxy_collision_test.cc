// What the proxy picks at random or by a hash must stay right when two picks meet.
#include <gtest/gtest.h>

#include <list>
#include <map>
#include <random>

#include "proxy/cache/invalidations.hh"
#include "proxy/stages/tap_flow.hh"

namespace weir::proxy::collision_test {
namespace {

TEST(CacheInvalidations, OneWriteLeavesEveryOtherKeyStorable) {
    Invalidations invalidations;
    const uint64_t ticket = invalidations.ticket();
    invalidations.add("/written");
    invalidations.add("/written");
    EXPECT_TRUE(invalidations.has_since("/written", ticket));
    EXPECT_FALSE(invalidations.has_since("/written", invalidations.ticket()));
    for (int key = 0; key < 100'000; ++key)
        ASSERT_FALSE(invalidations.has_since(std::to_string(key), ticket)) << key;
    invalidations.add_all();
    EXPECT_TRUE(invalidations.has_since("/other", ticket));
}

TEST(CacheInvalidations, NoneIsMissed) {
    Invalidations invalidations;
    std::map<std::string, uint64_t> ticket_before;
    std::mt19937 random(1);
    for (int round = 0; round < 100'000; ++round) {
        const std::string key = std::to_string(random() % 20'000);
        ticket_before[key] = invalidations.ticket();
        invalidations.add(key);
    }
    for (const auto &[key, ticket] : ticket_before)
        ASSERT_TRUE(invalidations.has_since(key, ticket)) << key;
}

class ClientPorts : public testing::Test, FrameOutlet {
  protected:
    ClientPorts() { _tap->outlet = this; }
    ~ClientPorts() override { _flows.clear(); }

    /// Opens a flow that stays open, and returns the client's port as the chain sees it.
    uint16_t open(uint16_t client_port, uint16_t server_port) {
        Endpoint client;
        Endpoint server;
        client.port = client_port;
        server.port = server_port;
        EXPECT_TRUE(_flows.emplace_back(_tap, client, server).open(true));
        return _last_sender;
    }

  private:
    bool inspect(Bytes frame, size_t tcp_offset) override {
        _last_sender = frame.be16(tcp_offset);
        return true;
    }

    std::shared_ptr<Tap> _tap = std::make_shared<Tap>();
    std::list<TapFlow> _flows;
    uint16_t _last_sender = 0;
};

TEST_F(ClientPorts, AreNeverTheServers) {
    EXPECT_EQ(open(2000, 40000), 2000);
    EXPECT_NE(open(40000, 40000), 40000);
    for (int flow = 0; flow < 50'000; ++flow)
        ASSERT_NE(open(2000, 40000), 40000);
}

TEST_F(ClientPorts, AreEphemeralWhenMadeUp) {
    open(2000, 80);
    for (int flow = 0; flow < 10'000; ++flow)
        ASSERT_GE(open(2000, 80), 32768);
}

} // namespace
} // namespace weir::proxy::collision_test
