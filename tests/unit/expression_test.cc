#include "detect/expression/expression.hh"

#include <gtest/gtest.h>

#include <random>

namespace weir {
namespace {

using namespace detect;

using expression::absent;

/// The field and the range of the expression's guard.
using Guarded = std::tuple<std::string_view, uint64_t, uint64_t>;
Guarded guard_of(std::string_view text) {
    const Guard guard = Expression(text, {}).guard();
    for (const expression::Field &field : expression::all_fields())
        if (guard.key && field.key == guard.key)
            return {field.name, guard.low, guard.high};
    return {};
}

TEST(Expression, GuardsByTheFieldThatTellsSiblingsApart) {
    EXPECT_EQ(guard_of("proto == tcp and syn and server_port == 80 and bytes > 5"),
              Guarded("server_port", 80, 80));
    EXPECT_EQ(guard_of("not syn and proto == udp"), Guarded("proto", 17, 17));
    EXPECT_EQ(guard_of("bytes > 5 and (ack and bytes <= 9)"), Guarded("bytes", 6, 9));
    EXPECT_EQ(guard_of("age >= 1us"), Guarded("age", 1000, absent - 1));
    EXPECT_EQ(guard_of("vlan == 7 or vlan in {3, 5}"), Guarded("vlan", 3, 7));
    EXPECT_EQ(guard_of("client_ip in 10.0.0.0/8"), Guarded("client_ip", 0x0a000000, 0x0affffff));
}

TEST(Expression, HasNoGuardWhereOneWouldLoseEvents) {
    for (const char *text : {"server_port != 80", "not server_port == 80", "port == 80",
                             "server_port == 80 or syn", "app_proto == http", "bytes > pkts"})
        EXPECT_EQ(guard_of(text), Guarded()) << text;
}

TEST(Expression, IsCompiledOrRefusedWhateverItHolds) {
    const std::vector<std::string> words = {"syn",       "port",
                                            "ip",        "age",
                                            "app_proto", "a.b",
                                            "a.b_us",    "client_state",
                                            "closed",    "and",
                                            "or",        "not",
                                            "in",        "contains",
                                            "(",         ")",
                                            "{",         "}",
                                            ",",         "..",
                                            "==",        "!=",
                                            "<",         ">=",
                                            "0",         "1.5s",
                                            "''",        "'",
                                            "::/0",      "0x",
                                            ".",         "true",
                                            "\xff",      std::string(1, '\0')};
    expression::Environment environment;
    environment.peer = [](const std::string &) {
        return expression::Environment::Peer{0, {"b", "b_us"}};
    };
    std::mt19937 random(1);
    unsigned compiled = 0;
    for (int i = 0; i < 10'000; ++i) {
        std::string text = words[random() % 8];
        for (unsigned count = random() % 5; count != 0; --count)
            text += " " + words[random() % words.size()];
        try {
            const Guard guard = Expression(text, environment).guard();
            EXPECT_LE(guard.low, guard.high) << text;
            ++compiled;
        } catch (const std::invalid_argument &refusal) {
            EXPECT_STRNE(refusal.what(), "");
        }
    }
    EXPECT_GT(compiled, 300);
}

} // namespace
} // namespace weir
