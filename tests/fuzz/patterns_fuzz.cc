// Pattern files. The regular expressions in them are Hyperscan's to parse.
// Instruments: lib/match/pattern_file.cc lib/text_file.cc
#include <algorithm>

#include "match/pattern_file.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

auto meaning_of(const Pattern &pattern) {
    return std::tie(pattern.id, pattern.regex, pattern.flags, pattern.min_offset,
                    pattern.max_offset);
}

} // namespace

std::vector<std::string> seeds() {
    return {"1:/GET \\/[a-z]+/\n2:/^HTTP/ism # a comment\n",
            "\xef\xbb\xbf# Saved on Windows\r\n\r\n 4294967295 : /a|b/HVPL\r\n",
            "7:/x/i{min_offset=4, max_offset=18446744073709551615}\r8:/y/8"};
}

/// A refusal is one line that names the file, and an alert's text gives its pattern back.
void run(std::string_view input) {
    std::vector<Pattern> patterns;
    try {
        patterns = parse_patterns(input, "file");
    } catch (const std::runtime_error &error) {
        const std::string_view message = error.what();
        EXPECT_EQ(message.substr(0, 5), "file:");
        EXPECT_TRUE(
            std::none_of(message.begin(), message.end(), [](uint8_t c) { return c < ' '; }));
    }
    for (const Pattern &pattern : patterns) {
        const auto again = parse_patterns(std::to_string(pattern.id) + ":" + pattern.text, "again");
        ASSERT_EQ(again.size(), 1U);
        EXPECT_EQ(meaning_of(again[0]), meaning_of(pattern));
    }
}

} // namespace weir::fuzz
