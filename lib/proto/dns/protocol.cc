// DNS in the application layer.
#include "base/ascii.hh"
#include "proto/dns/fields.hh"
#include "proto/dns/parser.hh"
#include "proto/summary_pool.hh"

namespace weir::proto {
namespace {

struct SharedDns {
    explicit SharedDns(ParserBudget &budget)
        : parser(budget.limits, budget.counters), summaries(budget) {}

    DnsParser parser;
    SummaryPool<DnsSummary> summaries;
    DnsDetail described; ///< what `Parser::summary` last returned
};

class DnsConnection final : public Parser, private DnsHandler {
  public:
    explicit DnsConnection(ParserContext &context) : _shared(context.budget().shared<SharedDns>()) {
        constexpr uint16_t dns_port = 53;
        const FlowKey &key = context.event().flow->key;
        if (key.port[0] == dns_port || key.port[1] == dns_port)
            _flow.note_usual_port();
    }
    ~DnsConnection() override {
        _shared.parser.release(_flow);
        _shared.summaries.release(_summary);
    }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        _context = &context;
        _direction = direction;
        _shared.parser.feed(_flow, direction, chunk, *this);
        end_call();
    }
    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        _context = &context;
        _direction = direction;
        _shared.parser.datagram(_flow, payload, *this, is_whole);
        end_call();
    }
    const Transaction *summary() const override {
        _shared.described.flow = _shared.summaries.find(_summary);
        return _shared.described.flow ? &_shared.described : nullptr;
    }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const DnsSummary *known = _shared.summaries.find(_summary);
        if (!known || known->latest[direction].wire.empty())
            return nullptr;
        auto &detail = arena.make<DnsDetail>();
        detail.message.parse(arena.copy(ascii::bytes_of(known->latest[direction].wire)));
        detail.number = known->latest[direction].number;
        return &detail;
    }

  private:
    void end_call() {
        _shared.summaries.commit(_summary);
        if (_flow.recognised())
            _context->confirm();
        else if (_flow.other_protocol())
            _context->finish();
    }

    void on_anomaly(Anomaly anomaly) override { _context->report(anomaly); }

    void on_message(const DnsMessage &message) override {
        DnsSummary &known = _shared.summaries.change(_summary, *_context);
        const uint64_t number = known.queries + known.responses;
        ++(message.is_response() ? known.responses : known.queries);
        known.latest[_direction].wire = message.wire().text();
        known.latest[_direction].number = number;
        if (message.is_response())
            known.rcode = message.rcode();
        if (const auto questions = message.section(DnsMessage::questions); !questions.empty()) {
            size_t at = questions.begin()->name_at;
            known.name.clear();
            message.read_name(at, &known.name);
            known.type = questions.begin()->type;
        }

        const uint32_t event = message.is_response() ? dns_event::response : dns_event::query;
        if (!_context->wanted(event))
            return;
        auto &detail = _context->arena().make<DnsDetail>();
        detail.message = message;
        detail.message.move_to(_context->arena().copy(message.wire()));
        detail.number = number;
        _context->raise(event, detail);
    }

    SharedDns &_shared;
    DnsFlow _flow{};
    PoolHandle _summary{};
    ParserContext *_context = nullptr; ///< of the present call
    Direction _direction = to_server;  ///< of the present call
};

Probe probe_dns(const Opening &opening) {
    constexpr size_t length_size = 2;
    constexpr unsigned last_datagram = 3;
    const Bytes bytes = opening.bytes;
    if (opening.kind == Opening::datagram)
        return DnsMessage::may_begin(bytes, bytes.size) ? Probe::yes
               : opening.number < last_datagram         ? Probe::more
                                                        : Probe::no;
    if (opening.kind == Opening::midstream || bytes.size < length_size + DnsMessage::header_size)
        return Probe::yes;
    return DnsMessage::may_begin(bytes.after(length_size), bytes.be16(0)) ? Probe::yes : Probe::no;
}

} // namespace

const Protocol &dns_protocol() {
    static const Protocol dns = [] {
        Protocol made{dns_schema(), probe_dns, parser_type<DnsConnection>()};
        made.reads_datagrams = true;
        return made;
    }();
    return dns;
}

} // namespace weir::proto
