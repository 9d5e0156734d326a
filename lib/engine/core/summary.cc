#include "engine/core/summary.hh"

#include <fmt/format.h>
#include <pcap/pcap.h>

#include <vector>

namespace weir::engine {

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_unknown_links(const std::set<uint16_t> &links, uint64_t packets) {
    std::vector<std::string> names;
    for (const uint16_t link : links) {
        const char *name = pcap_datalink_val_to_name(link);
        names.push_back(name ? fmt::format("{} ({})", link, name) : std::to_string(link));
    }
    return fmt::format("skipped {} of a link type that is not understood: {}",
                       counted(packets, "packet"), fmt::join(names, ", "));
}

std::string summary_of(const Counters &counters) {
    std::string line = counted(counters.packets, "packet") + ", " + counted(counters.flows, "flow");
    if (counters.stream_bytes != 0)
        line += ", " + counted(counters.stream_bytes, "stream byte");
    if (counters.gap_bytes != 0)
        line += ", " + counted(counters.gap_bytes, "missing byte");
    if (counters.orphans != 0)
        line += ", " + counted(counters.orphans, "packet") + " skipped";
    if (counters.dropped != 0)
        line += ", " + counted(counters.dropped, "packet") + " dropped";
    if (counters.evicted != 0)
        line += ", " + counted(counters.evicted, "flow") + " evicted";

    std::vector<std::string> anomalies;
    for (size_t i = 0; i < anomaly_count; ++i)
        if (counters.anomalies[i] != 0)
            anomalies.push_back(
                fmt::format("{} {}", name_of(static_cast<Anomaly>(i)), counters.anomalies[i]));
    return anomalies.empty() ? line : fmt::format("{} ({})", line, fmt::join(anomalies, ", "));
}

} // namespace weir::engine
