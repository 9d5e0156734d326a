// Lines on a Snort's standard output. A rule's message, and so a rule's author, shapes them.
// Instruments: lib/io/snort/alert.cc
#include "io/snort/alert.hh"
#include "support.hh"

namespace weir::fuzz {

std::vector<std::string> seeds() {
    return {
        "01/02/26-03:04:05.000006  [Drop] [**] [1:2:3] evil [**] [Classification: Bad] "
        "[Priority: 1] {TCP} 10.0.0.1:5 -> 10.0.0.2:80",
        "01/02-03:04:05.000006\t1767323045\t1\t2\t3\t1\tallow\tUDP\t::1\t5\t::2\t53\tnone\t\"x\""};
}

void run(std::string_view line) {
    for (const auto parse : {io::snort::parse_snort2_alert, io::snort::parse_snort3_alert})
        if (const auto alert = parse(line)) {
            EXPECT_LT(alert->signature.message.size(), line.size());
            EXPECT_LT(alert->signature.category.size(), line.size());
        }
}

} // namespace weir::fuzz
