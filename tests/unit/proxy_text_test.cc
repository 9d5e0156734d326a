// The proxy's queues of bytes, its paths and routes, and the PROXY header.
#include <gtest/gtest.h>

#include <random>

#include "proxy/http/path.hh"
#include "proxy/pool/proxy_header.hh"
#include "proxy/stages/route.hh"
#include "proxy_fakes.hh"

namespace weir::proxy::text_test {
namespace {

TEST(ProxySlices, BehaveAsStringsDo) {
    const uint64_t memory_before = fake::memory_beside_blocks();
    std::mt19937 random(1);
    std::string noise(200'000, 0);
    std::generate(noise.begin(), noise.end(), std::ref(random));
    std::array<Slices, 3> queues;
    std::array<std::string, 3> models;
    for (int round = 0; round < 5000; ++round) {
        const size_t one = random() % 3;
        const size_t other = (one + 1 + random() % 2) % 3;
        const size_t size = random() % (random() % 20 == 0 ? 100'000 : 40);
        const std::string_view text = std::string_view(noise).substr(random() % 100'000, size);
        Slices &queue = queues[one];
        std::string &model = models[one];
        switch (model.size() > 200'000 ? 0 : random() % 9) {
        case 0:
            queue.clear();
            model.clear();
            break;
        case 1:
            queue.append(text);
            model += text;
            break;
        case 2:
            queue.commit(text.copy(Slices::room(size).bytes, size));
            model += text;
            break;
        case 3:
            queue.append(queues[other]);
            model += models[other];
            break;
        case 4:
            queue.take_from(queues[other], size);
            model += models[other].substr(0, size);
            models[other].erase(0, size);
            break;
        case 5:
            queue.drop(size);
            model.erase(0, size);
            break;
        case 6:
            queue = queues[other].flattened();
            model = models[other];
            break;
        case 7:
            std::swap(queue, queues[other]);
            std::swap(model, models[other]);
            break;
        default:
            queue.compact();
        }
        for (size_t at = 0; at < queues.size(); ++at) {
            ASSERT_TRUE(queues[at].text() == models[at]) << "round " << round;
            ASSERT_EQ(queues[at].front().empty(), models[at].empty());
        }
    }
    queues = {};
    EXPECT_EQ(fake::memory_beside_blocks(), memory_before);
}

TEST(ProxyPaths, HaveANormalAndALooseForm) {
    const std::array<std::string_view, 3> cases[] = {
        {"/", "/", "/"},
        {"/a/b/c/./../../g", "/a/g", "/a/g"},
        {"/../../a/..", "/", "/"},
        {"/a/.", "/a/", "/a/"},
        {"/a/%2e%2E/%7eb", "/~b", "/~b"},
        {"/a/..%2fb", "/a/..%2Fb", "/b"},
        {"//a//b/", "//a//b/", "/a/b/"},
        {"/a/..;x/b;y", "/a/..;x/b;y", "/b"},
        {"/a\\..\\b", "/a\\..\\b", "/b"},
        {"/%%32e/%2", "/%252e/%252", "/%2e/%2"},
        {"*", "*", "*"},
    };
    for (const auto &[path, normal, loose] : cases) {
        EXPECT_EQ(normal_path(path), normal);
        EXPECT_EQ(loose_path(path), loose);
    }
}

TEST(ProxyPaths, ANormalPathStaysAsItIs) {
    std::mt19937 random(2);
    const char *parts[] = {"/", "/", ".", "..", "%", "%2e", "%2f", "%32", "2", "e", ";", "\\"};
    for (int round = 0; round < 20'000; ++round) {
        std::string path = "/";
        for (size_t count = random() % 8; count != 0; --count)
            path += parts[random() % std::size(parts)];
        const std::string normal = normal_path(path);
        ASSERT_EQ(normal_path(normal), normal) << path;
        ASSERT_TRUE(needs_normalising(path) || normal == path) << path;
        ASSERT_EQ((loose_path(path) + "/").find("/../"), std::string::npos) << path;
    }
}

TEST(ProxyRoutes, TheMostSpecificPatternWins) {
    const Routes routes(
        {"-", "/img/", "/img/big/ *.example.org", "www.example.org/api/", "/a%2Fb"});

    EXPECT_EQ(routes.find("other.net", "/img", false), 0U);
    EXPECT_EQ(routes.find("[::1]", "/img/x", false), 1U);
    EXPECT_EQ(routes.find("other.net", "/img/big/x", false), 2U);
    EXPECT_EQ(routes.find("www.example.org", "/img/x", false), 2U);
    EXPECT_EQ(routes.find("WWW.Example.org.:8080", "/api/x", false), 3U);
    EXPECT_EQ(routes.find("example.org", "/", false), 0U);
    EXPECT_EQ(routes.find("badexample.org", "/", false), 0U);
    EXPECT_EQ(routes.find("x", "/a/b", false), 0U);
    EXPECT_EQ(routes.find("x", "/a/b", true), 4U);
    EXPECT_EQ(Routes({"/a"}).find("x", "/b", false), std::nullopt);
}

TEST(ProxyRoutes, BadPatternsAreRefused) {
    for (const char *patterns : {" ", "/a*", "/a?b", "example.org:80", "/a /%61", "- /"})
        EXPECT_THROW(Routes({patterns}), std::invalid_argument) << patterns;
}

class ProxyHeader : public testing::Test {
  protected:
    Client client_of(std::string_view peer, std::string_view local) {
        Client client(_lane, _limits);
        client.peer = parse_server(peer).at(0)->endpoint;
        client.local = parse_server(local).at(0)->endpoint;
        return client;
    }

  private:
    Scheduler _scheduler;
    Lane _lane{_scheduler, 0, nullptr};
    ClientLimits _limits;
};

TEST_F(ProxyHeader, IsWrittenAsTheSpecificationSays) {
    using namespace std::string_literals;
    const Client client = client_of("192.0.2.1:258", "192.0.2.2:80");

    EXPECT_EQ(proxy_header(client, 1), "PROXY TCP4 192.0.2.1 192.0.2.2 258 80\r\n");
    EXPECT_EQ(proxy_header(client, 2),
              "\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\xc0\0\2\1\xc0\0\2\2\1\2\0\x50"s);
}

TEST_F(ProxyHeader, IsReadBackOnceItIsWhole) {
    for (const unsigned version : {1, 2})
        for (const char *peer : {"192.0.2.1:1", "[2001:db8::1]:65535"})
            for (const char *local : {"192.0.2.2:80", "[2001:db8::2]:443"}) {
                const std::string header = proxy_header(client_of(peer, local), version);
                Client client = client_of("192.0.2.9:9", "192.0.2.9:9");
                Slices input;
                for (const char byte : header) {
                    ASSERT_FALSE(read_proxy_header(input, client));
                    input.append({&byte, 1});
                }
                input.append("GET");

                ASSERT_TRUE(read_proxy_header(input, client));
                EXPECT_EQ(input.text(), "GET");
                EXPECT_EQ(endpoint_text(client.peer), peer);
                EXPECT_EQ(endpoint_text(client.local), local);
            }
}

TEST_F(ProxyHeader, IsRefusedIfItIsMalformed) {
    using namespace std::string_literals;
    Client client = client_of("192.0.2.9:9", "192.0.2.9:9");
    for (const std::string &header : {
             "GET /"s,
             "PROXY TCP4 ::1 ::1 1 2\r\n"s,
             "PROXY TCP4 192.0.2.1 192.0.2.2 1\r\n"s,
             "PROXY TCP4 192.0.2.1 192.0.2.2 1 65536\r\n"s,
             "PROXY TCP4 192.0.2.1 192.0.2.2 1 2 3\r\n"s,
             "PROXY UNKNOWN " + std::string(100, 'x'),
             "\r\n\r\n\0\r\nQUIT\n\x11\x11\0\0"s,
             "\r\n\r\n\0\r\nQUIT\n\x21\x11\0\4wxyz"s,
         }) {
        Slices input(header);
        EXPECT_THROW(read_proxy_header(input, client), std::invalid_argument) << header;
    }
    EXPECT_EQ(endpoint_text(client.peer), "192.0.2.9:9");
}

} // namespace
} // namespace weir::proxy::text_test
