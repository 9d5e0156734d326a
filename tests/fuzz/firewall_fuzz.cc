// The firewall's rule files, and the index that is built from them.
// Instruments: lib/apps/middlebox/rule_*.cc lib/apps/middlebox/value_set.cc lib/base/text_file.cc
#include "apps/middlebox/rule_set.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace apps;

using namespace middlebox;

/// A packet on one edge of each of the rule's tests.
Opening opening_at(const Rule &rule, Value Span::*edge) {
    Opening opening{};
    for (size_t which = 0; which < field::count; ++which)
        if (!rule.tests[which].empty())
            opening[which] = rule.tests[which].intervals().back().*edge;
    return opening;
}

} // namespace

std::vector<std::string> seeds() {
    return {"inside = 192.168.1.2-192.168.1.255, 2001:db8::/64 # a name\nweb = 80, 443\n"
            "accept tcp, udp from $inside to 203.0.113.25 port $web\nreject from $inside\n",
            "\xef\xbb\xbf"
            "ACCEPT icmp, icmp6 to ::/0 type echo, 3\r\ndrop 47\r\n\r\naccept\r\n",
            "accept udp from fe80::/10, any sport 546-547 port 0-65535\ndrop sctp to 0.0.0.0/0"};
}

void run(std::string_view input) {
    std::optional<std::vector<Rule>> parsed = unless_refused(parse_rules, input);
    if (!parsed)
        return;
    const RuleSet set(std::move(*parsed));
    const std::vector<Rule> &rules = set.rules();
    for (const Rule &rule : rules) {
        for (const auto edge : {&Span::low, &Span::high}) {
            const Opening opening = opening_at(rule, edge);
            const auto first = std::find_if(rules.begin(), rules.end(),
                                            [&](const Rule &any) { return any.matches(opening); });
            uint64_t tried = 0;
            EXPECT_EQ(set.first_match(opening, tried), first - rules.begin());
        }
    }
}

} // namespace weir::fuzz
