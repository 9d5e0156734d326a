// DHCP in the application layer.
#include "proto/dhcp/fields.hh"
#include "weir/protocol.hh"

namespace weir::proto {
namespace {

class DhcpParser final : public Parser {
  public:
    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        if (!DhcpMessage::has_header(payload)) {
            if (is_whole)
                report_malformed(context);
            return;
        }
        context.confirm();
        ++context.budget().counters.messages;
        // A receiver reads the options before the faulty one at most, and so do subscribers.
        if (is_whole && DhcpMessage(payload).has_truncated_option())
            report_malformed(context);
        if (!context.wanted(direction))
            return;
        auto &detail = context.arena().make<DhcpDetail>(payload);
        detail.orientation = direction;
        context.raise(direction, detail);
    }

  private:
    static void report_malformed(ParserContext &context) {
        ++context.budget().counters.malformed;
        context.report(Anomaly::bad_message);
    }
};

Probe probe_dhcp(const Opening &opening) {
    const auto is_usual = [](uint16_t port) { return port == 67 || port == 68; };
    const bool has_usual_port = is_usual(opening.flow.destination_port(opening.direction));
    if (DhcpMessage::has_header(opening.bytes) &&
        (has_usual_port || DhcpMessage(opening.bytes).has_cookie()))
        return Probe::yes;
    return has_usual_port ? Probe::more : Probe::no;
}

} // namespace

const Protocol &dhcp_protocol() {
    static const Protocol dhcp = [] {
        Protocol made{dhcp_schema(), probe_dhcp, parser_type<DhcpParser>()};
        made.reads_streams = false;
        made.reads_datagrams = true;
        return made;
    }();
    return dhcp;
}

} // namespace weir::proto
