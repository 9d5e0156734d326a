// Pattern files. The regular expressions in them are Hyperscan's to parse.
// Instruments: lib/detect/patterns/pattern_file.cc lib/detect/patterns/regex_syntax.cc lib/base/text_file.cc
#include "detect/patterns/pattern_file.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace detect;

auto meaning_of(const Pattern &pattern) {
    return std::tie(pattern.id, pattern.regex, pattern.flags, pattern.min_offset,
                    pattern.max_offset);
}

} // namespace

std::vector<std::string> seeds() {
    return {"1:/GET \\/[a-z]+/\n2:/^HTTP/ism # see docs/\n",
            "\xef\xbb\xbf# Saved on Windows\r\n\r\n 4294967295 : /a|b/HVPL\r\n",
            "7:/x/i{min_offset=4, max_offset=18446744073709551615}\r8:/y/8"};
}

/// An alert's text gives its pattern back.
void run(std::string_view input) {
    for (const Pattern &pattern :
         unless_refused(parse_patterns, input).value_or(std::vector<Pattern>())) {
        const auto again = parse_patterns(std::to_string(pattern.id) + ":" + pattern.text, "again");
        ASSERT_EQ(again.size(), 1U);
        EXPECT_EQ(meaning_of(again[0]), meaning_of(pattern));
    }
}

} // namespace weir::fuzz
