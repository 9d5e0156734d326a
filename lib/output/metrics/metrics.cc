#include "output/metrics/metrics.hh"

namespace weir::output {
namespace {

template <typename Enum, typename Counts>
Metrics::ByLabel by_name(const Counts &counts, size_t first = 0) {
    Metrics::ByLabel named;
    for (size_t i = first; i < counts.size(); ++i)
        named[std::string(name_of(static_cast<Enum>(i)))] = counts[i];
    return named;
}

} // namespace

void Metrics::add_chain_to(Page &page) const {
    uint64_t arrived = chain.packets;
    for (const auto &[reason, count] : missed)
        arrived += count;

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
}

void Metrics::add_outputs_to(Page &page) const {
    page.add("output_records_total", "Log lines and IPFIX records that were made.", "output",
             records);
    page.add("output_records_lost_total", "Those that did not reach their file or collector.",
             "output", lost_records);
}

} // namespace weir::output
