// SIP in the application layer.
#include "base/ascii.hh"
#include "proto/probing.hh"
#include "proto/session_parser.hh"
#include "proto/sip/fields.hh"
#include "proto/sip/session.hh"

namespace weir::proto {
namespace {

bool has_sip_port(const Flow &flow) {
    return has_port(flow, 5060) || has_port(flow, 5061);
}

class SipParser final : public SessionParser<SipSession> {
  public:
    using SessionParser::SessionParser;

    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        // Phones keep their flows alive with blank lines, zeros and STUN, which are no fault.
        const std::string_view text = ascii::trim_front(payload.text());
        if (std::optional<SipMessage> message = SipMessage::parse(text)) {
            _has_datagram = true;
            context.confirm();
            raise_sip_message(std::move(*message), direction, context);
        } else if (!_has_datagram && !has_sip_port(*context.event().flow)) {
            context.finish();
        } else if (_has_datagram && is_whole && ascii::contains(text, "sip/")) {
            ++context.budget().counters.malformed;
            context.report(Anomaly::bad_message);
        }
    }

  private:
    bool _has_datagram = false;
};

Probe probe_sip(const Opening &opening) {
    const std::string_view text = ascii::trim_front(opening.bytes.text());
    const bool is_datagram = opening.kind == Opening::datagram;
    if (is_datagram && has_sip_port(opening.flow))
        return Probe::yes;
    if (text.empty() ? !is_datagram : SipMessage::may_begin(text))
        return Probe::yes;
    return has_sip_port(opening.flow) ? Probe::more : Probe::no;
}

} // namespace

const Protocol &sip_protocol() {
    static const Protocol sip = [] {
        Protocol made{sip_schema(), probe_sip, parser_type<SipParser>()};
        made.reads_datagrams = true;
        return made;
    }();
    return sip;
}

} // namespace weir::proto
