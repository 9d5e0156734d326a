// QUIC in the application layer.
#include "proto/quic/parser.hh"
#include "proto/summary_pool.hh"

namespace weir::proto {
namespace {

struct SharedQuic {
    explicit SharedQuic(ParserBudget &budget)
        : parser(budget.limits, budget.counters), summaries(budget) {}

    QuicParser parser;
    SummaryPool<QuicDetail> summaries;
};

/// It never finishes, since the client may open another connection from the same port.
class QuicConnection final : public Parser, private QuicHandler {
  public:
    explicit QuicConnection(ParserContext &context)
        : _shared(context.budget().shared<SharedQuic>()) {}
    ~QuicConnection() override {
        _shared.parser.release(_flow);
        _shared.summaries.release(_summary);
    }

    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        _context = &context;
        context.confirm();
        _shared.parser.datagram(_flow, direction, payload, *this, is_whole);
        _shared.summaries.commit(_summary);
    }
    const Transaction *summary() const override { return _shared.summaries.find(_summary); }
    Transaction *current_transaction(Direction, Arena &arena) const override {
        const QuicDetail *known = _shared.summaries.find(_summary);
        return known ? &arena.make<QuicDetail>(*known) : nullptr;
    }

  private:
    void on_packet(QuicDetail packet, bool of_client) override {
        packet.number = _packets++;
        _shared.summaries.change(_summary, *_context).update(packet);
        const uint32_t event = of_client ? quic_event::client_packet : quic_event::server_packet;
        if (_context->wanted(event))
            _context->raise(event, _context->arena().make<QuicDetail>(std::move(packet)));
    }
    void on_anomaly(Anomaly anomaly) override { _context->report(anomaly); }
    void on_uninspected(Anomaly anomaly) override { _context->report_uninspected(anomaly); }

    SharedQuic &_shared;
    QuicFlow _flow{};
    PoolHandle _summary{};
    uint64_t _packets = 0;
    ParserContext *_context = nullptr; ///< of the present call
};

constexpr size_t shortest_first_datagram = 1200;

/// A client that tests the server with a version that nobody has picks one of this form (RFC 9000,
/// section 15), and pads its datagram like any other first one.
bool forces_version_negotiation(const QuicPacket &packet) {
    return (packet.version.number & 0x0F0F0F0F) == 0x0A0A0A0A &&
           packet.whole.size >= shortest_first_datagram;
}

Probe probe_quic(const Opening &opening) {
    constexpr uint8_t fixed_bit = 0x40;
    const std::optional<QuicPacket> packet = QuicPacket::parse(opening.bytes);
    if (!packet)
        return Probe::more;
    // Without the fixed bit, the header of RTP could pass for one of version 1.
    const bool is_plain =
        (opening.bytes[0] & fixed_bit) != 0 || packet->version.is_in_clear() ||
        (packet->is_initial && !packet->is_cut && opening.bytes.size >= shortest_first_datagram);
    return (packet->version.is_known() && is_plain) || forces_version_negotiation(*packet)
               ? Probe::yes
               : Probe::more;
}

} // namespace

const Protocol &quic_protocol() {
    static const Protocol quic = [] {
        Protocol made{quic_schema(), probe_quic, parser_type<QuicConnection>()};
        made.reads_streams = false;
        made.reads_datagrams = true;
        return made;
    }();
    return quic;
}

} // namespace weir::proto
