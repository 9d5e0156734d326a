// DCERPC over TCP and UDP in the application layer.
#include "proto/dcerpc/association.hh"
#include "proto/dcerpc/fields.hh"
#include "proto/pooled_parser.hh"
#include "proto/probing.hh"

namespace weir::proto {
namespace {

struct DcerpcState : DcerpcAssociation {
    void resync() {
        skip(to_server, UINT64_MAX);
        skip(to_client, UINT64_MAX);
    }
    void evict() {}
};

DcerpcTransaction &transaction_of(const DcerpcCall &call, Arena &arena) {
    auto &transaction = arena.make<DcerpcTransaction>();
    transaction.call = call;
    transaction.tx_id = call.number;
    transaction.orientation = call.client;
    return transaction;
}

class DcerpcConnection final : public PooledParser<DcerpcState>, private DcerpcCarrier {
  public:
    using PooledParser::PooledParser;

    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        _context = &context;
        if (state(context).read_datagram(direction, payload, *this)) {
            confirm(context);
        } else if (is_whole) {
            ++context.budget().counters.malformed;
            context.report_uninspected(Anomaly::bad_message);
        }
        commit();
    }
    Transaction *current_transaction(Direction, Arena &arena) const override {
        const DcerpcState *association = find_state();
        const DcerpcCall *call = association ? association->current_call() : nullptr;
        return call ? &transaction_of(*call, arena) : nullptr;
    }

  private:
    bool read(DcerpcState &association, Direction direction, const Chunk &chunk, bool is_lost,
              ParserContext &context) override {
        _context = &context;
        if (is_lost || chunk.gap != 0)
            association.skip(direction, is_lost ? UINT64_MAX : chunk.gap);
        const bool may_be_ours = association.read_stream(direction, chunk.bytes, *this);
        if (association.is_recognised())
            confirm(context);
        return may_be_ours;
    }
    void flush(DcerpcState *association, ParserContext &context) override {
        _context = &context;
        if (association)
            association->flush(*this);
    }

    ParserContext &context() override { return *_context; }
    void begin_call(DcerpcCall &call) override {
        confirm(*_context);
        call.number = _calls++;
    }
    DcerpcTransaction &make_transaction(const DcerpcCall &call) override {
        return transaction_of(call, _context->arena());
    }
    bool has_long_response_body() const override { return true; }

    ParserContext *_context = nullptr; ///< of the present call
    uint64_t _calls = 0;
};

/// The first bytes of some DNS messages read as a header with an unusual data representation. Such a
/// header counts only on the usual port, or if its length is just that of the datagram.
bool is_dcerpc_datagram(const Opening &opening) {
    constexpr uint16_t endpoint_mapper_port = 135;
    const std::optional<DcerpcPdu> pdu = DcerpcPdu::parse_datagram(opening.bytes);
    return pdu && (DcerpcPdu::has_usual_representation(opening.bytes) ||
                   has_port(opening.flow, endpoint_mapper_port) ||
                   (!pdu->body.empty() && pdu->body.end() == opening.bytes.end()));
}

Probe probe_dcerpc(const Opening &opening) {
    if (opening.kind != Opening::datagram)
        return probe_answer(opening, DcerpcPdu::may_begin(opening.bytes));
    return is_dcerpc_datagram(opening) ? Probe::yes : opening.number == 0 ? Probe::more : Probe::no;
}

} // namespace

const Protocol &dcerpc_protocol() {
    static const Protocol dcerpc = [] {
        Protocol made{dcerpc_schema(), probe_dcerpc, parser_type<DcerpcConnection>()};
        made.reads_datagrams = true;
        return made;
    }();
    return dcerpc;
}

} // namespace weir::proto
