#include "output/metrics/metrics.hh"

#include <fmt/format.h>

namespace weir::output {
namespace {

class Page {
  public:
    void add(std::string_view name, std::string_view help, uint64_t value) {
        announce(name, help);
        _text += fmt::format("weir_{} {}\n", name, value);
    }
    /// Labels are Weir's own words or elements' names, neither of which needs escaping.
    void add(std::string_view name, std::string_view help, std::string_view label,
             const Metrics::ByLabel &values) {
        announce(name, help);
        for (const auto &[word, value] : values)
            _text += fmt::format("weir_{}{{{}=\"{}\"}} {}\n", name, label, word, value);
    }
    const std::string &text() const { return _text; }

  private:
    void announce(std::string_view name, std::string_view help) {
        const bool is_counter = name.substr(name.rfind('_') + 1) == "total";
        _text += fmt::format("# HELP weir_{0} {1}\n# TYPE weir_{0} {2}\n", name, help,
                             is_counter ? "counter" : "gauge");
    }

    std::string _text;
};

template <typename Enum, typename Counts>
Metrics::ByLabel by_name(const Counts &counts, size_t first = 0) {
    Metrics::ByLabel named;
    for (size_t i = first; i < counts.size(); ++i)
        named[std::string(name_of(static_cast<Enum>(i)))] = counts[i];
    return named;
}

} // namespace

std::string Metrics::text() const {
    uint64_t arrived = chain.packets;
    for (const auto &[reason, count] : missed)
        arrived += count;

    Page page;
    page.add("packets_total",
             "Packets that came in: those dropped unseen, and those with a verdict.", arrived);
    page.add("packets_dropped_total", "Packets that never reached the chain.", "reason", missed);
    page.add("verdicts_total", "Packets that went through the chain.", "verdict",
             {{"pass", chain.packets - chain.dropped}, {"drop", chain.dropped}});
    page.add("packets_classified_total", "The same packets, by what they held.", "class",
             {{"flow", chain.packets - chain.orphans - chain.fragments},
              {"orphan", chain.orphans},
              {"fragment", chain.fragments}});
    page.add("anomalies_total", "What was wrong with packets and streams, and limits reached.",
             "anomaly", by_name<Anomaly>(chain.anomalies, 1));

    page.add("flows_total", "Flows that have started.", chain.flows);
    page.add("flows_active", "Flows in the table.", chain.active);
    page.add("flows_ended_total", "Flows that have ended.", "reason", by_name<EndReason>(endings));

    page.add("tcp_stream_bytes_total", "Bytes of TCP streams that were put in order.",
             chain.stream_bytes);
    page.add("tcp_gap_bytes_total", "Bytes of TCP streams that were never seen.", chain.gap_bytes);
    page.add("tcp_retransmissions_total", "Segments that overlapped what their receiver had.",
             chain.retransmissions);
    page.add("reassembly_bytes", "Memory held for bytes that wait behind holes.",
             chain.held_memory);

    page.add("output_records_total", "Log lines and IPFIX records that were made.", "output",
             records);
    page.add("output_records_lost_total", "Those that did not reach their file or collector.",
             "output", lost_records);
    return page.text();
}

} // namespace weir::output
