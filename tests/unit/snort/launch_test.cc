// The command that starts a Snort, and the alerts that it prints.
#include <gtest/gtest.h>

#include <algorithm>

#include "io/snort/alert.hh"
#include "io/snort/command.hh"

namespace weir::io::snort {
namespace {

using CommandLine = std::vector<std::string>;
constexpr Time alert_time = 1767323045 * second + 6 * microsecond;

CommandLine started(const char *text, unsigned version, unsigned snorts = 1) {
    return Command(split_command(text), version)
        .for_process({"modules", "s", "logs", "config", snorts, false, true}, 1);
}

bool has_words(const CommandLine &words, const CommandLine &part) {
    return std::search(words.begin(), words.end(), part.begin(), part.end()) != words.end();
}

TEST(SnortCommand, QuotesKeepAWordTogether) {
    EXPECT_EQ(split_command(" a\t'b c'\r\n\"d'\"e '' "), (CommandLine{"a", "b c", "d'e", ""}));
}

TEST(SnortCommand, AWrappersOptionsAreNotSnorts) {
    for (const std::string wrapper : {"taskset -c 2", "env -i", "sudo -u snort", "sudo -D x -E"}) {
        const std::string text = wrapper + " snort -c snort.conf";
        EXPECT_TRUE(has_words(started(text.c_str(), 2), split_command(text + " -q"))) << wrapper;
    }
}

TEST(SnortCommand, Snort3GetsAThreadForEachPlace) {
    EXPECT_TRUE(has_words(started("snort", 3, 4), {"-z", "4"}));
    EXPECT_EQ(Command(split_command("snort --max-packet-threads=3"), 3).threads(), 3U);
}

TEST(SnortCommand, EachSnort2HasItsOwnLogFolder) {
    EXPECT_TRUE(has_words(started("snort -l mine", 2, 2), {"-l", "mine/1"}));
}

TEST(SnortAlert, AMessageCannotForgeTheFieldsBehindIt) {
    const Alert alert =
        parse_snort2_alert("01/02/26-03:04:05.000006  [Drop] [**] [1:2:3] a [**] {UDP} 1.1.1.1:1 "
                           "[**] [Classification: Bad] [Priority: 1] {TCP} fd00::1:5 -> fd00::2:80")
            .value_or(Alert());

    EXPECT_EQ(alert.signature.message, "a [**] {UDP} 1.1.1.1:1");
    EXPECT_EQ(alert.signature.category, "Bad");
    EXPECT_EQ(alert.time, alert_time);
    EXPECT_TRUE(alert.drops);
    EXPECT_EQ(alert.ends.protocol, protocol::tcp);
    EXPECT_EQ(alert.ends.ip_version, 6);
    EXPECT_EQ(alert.ends.port[1], 80);
}

TEST(SnortAlert, AMessageOfSnort3MayHoldTabs) {
    const Alert alert = parse_snort3_alert("01/02-03:04:05.000006\t1767323045\t1\t2\t3\t1\tallow\t"
                                           "UDP\t10.0.0.1\t5\t10.0.0.2\t53\tnone\t\"a\tb\"")
                            .value_or(Alert());

    EXPECT_EQ(alert.signature.message, "a\tb");
    EXPECT_EQ(alert.signature.id, 2U);
    EXPECT_EQ(alert.time, alert_time);
    EXPECT_FALSE(alert.drops);
}

TEST(SnortAlert, OtherLinesAreNoAlerts) {
    for (const char *line : {"", "Commencing packet processing", "[**] [1:2:3] x [**] "}) {
        EXPECT_FALSE(parse_snort2_alert(line));
        EXPECT_FALSE(parse_snort3_alert(line));
    }
}

} // namespace
} // namespace weir::io::snort
