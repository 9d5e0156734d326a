// Builds DNS messages, and writes down what the parser finds in them.
#pragma once

#include <fmt/format.h>

#include "conversation.hh"
#include "proto/dns/parser.hh"

namespace weir::test {

using namespace proto;

inline std::string dns_name(std::string_view dotted) {
    std::string name;
    while (!dotted.empty())
        name += counted(1, std::string(ascii::take_until(dotted, '.')));
    return name + '\0';
}
inline std::string dns_pointer(uint16_t offset) {
    return number(2, 0xC000 | offset);
}
inline std::string dns_query(uint16_t id, const std::string &name) {
    return number(2, id) + number(4, 0x0100'0001) + number(6, 0) + name + number(4, 0x0001'0001);
}
/// Answers a query for example.org.
inline std::string dns_answer(uint16_t id, const std::string &owner, uint16_t type = 1,
                              const std::string &data = "abcd") {
    std::string message = dns_query(id, dns_name("example.org"));
    message[2] = '\x81';
    message[7] = 1;
    return message + owner + number(2, type) + number(2, 1) + number(4, 60) + counted(2, data);
}

class DnsTranscript final : public DnsHandler {
  public:
    explicit DnsTranscript(const ParserLimits &limits = {}) : parser(limits, counters) {}

    template <typename Size>
    const std::string &run(const std::vector<Turn> &turns, Size &&size,
                           bool /*picked_up*/ = false) {
        play(turns, size, [&](Direction direction, const Chunk &chunk) {
            parser.feed(flow, direction, chunk, *this);
        });
        return text;
    }

    void on_message(const DnsMessage &message) override {
        text += fmt::format("<{}", message.id());
        for (const auto section : {DnsMessage::questions, DnsMessage::answers})
            for (const DnsRecord &record : message.section(section))
                text += " " + message.name(record);
        text += ">";
        details += message.wire().text();
    }
    void on_anomaly(Anomaly anomaly) override { text += mark_of(anomaly); }

    ParserCounters counters;
    DnsParser parser;
    DnsFlow flow{};
    std::string text;
    std::string details;
};

} // namespace weir::test
