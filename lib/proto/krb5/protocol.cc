// Kerberos in the application layer.
#include "proto/krb5/fields.hh"
#include "proto/pooled_parser.hh"
#include "proto/record_reader.hh"

namespace weir::proto {
namespace {

/// Over TCP, each message follows its length.
constexpr size_t krb5_length_size = 4;
/// The length, and enough of the message to show its first two tags.
constexpr size_t krb5_opening_size = krb5_length_size + 8;

bool may_begin_krb5_record(Bytes start) {
    return start[0] == 0 &&
           (start.size < krb5_length_size ||
            (krb5_length_size + start.be32(0) >= krb5_opening_size &&
             Krb5Message::may_begin(start.after(krb5_length_size), start.be32(0))));
}

std::optional<size_t> krb5_record_size(Bytes opening, bool is_search) {
    if (!may_begin_krb5_record(opening.first(krb5_opening_size)))
        return std::nullopt;
    if (is_search) {
        const auto header = DerElement::header_of(opening.first(krb5_opening_size).after(4));
        if (!header || header->size + header->content_size != opening.be32(0))
            return std::nullopt;
    }
    return krb5_length_size + opening.be32(0);
}

struct Krb5Streams {
    std::array<RecordReader, 2> readers;

    size_t footprint() const { return readers[0].footprint() + readers[1].footprint(); }
    void resync() {
        for (RecordReader &reader : readers)
            reader.search();
    }
    void evict() {}
};

class Krb5Connection final : public PooledParser<Krb5Streams> {
  public:
    using PooledParser::PooledParser;

    void datagram(Direction direction, Bytes payload, bool is_whole,
                  ParserContext &context) override {
        constexpr unsigned most_misses = 4;
        if (!read_message(direction, payload, context) && is_whole)
            report_malformed(context);
        if (!is_confirmed() && ++_misses == most_misses)
            context.finish();
    }

  private:
    bool read(Krb5Streams &streams, Direction direction, const Chunk &chunk, bool is_lost,
              ParserContext &context) override {
        using Found = RecordReader::Found;
        RecordReader &reader = streams.readers[direction];
        if (is_lost || chunk.gap != 0)
            reader.skip(is_lost ? UINT64_MAX : chunk.gap);
        std::string_view input = chunk.bytes.text();
        for (Found found = Found::header; found != Found::nothing;) {
            found = reader.read(input, krb5_opening_size, krb5_record_size);
            bool is_malformed = found == Found::malformed;
            if (found == Found::header) {
                begin_record(reader, context);
            } else if (found == Found::record) {
                is_malformed =
                    !read_message(direction, reader.bytes().after(krb5_length_size), context);
                reader.drop();
            }
            if (is_malformed && !is_confirmed()) {
                reader.drop();
                return false;
            }
            if (is_malformed)
                report_malformed(context);
        }
        reader.keep();
        return true;
    }

    void begin_record(RecordReader &reader, ParserContext &context) {
        if (krb5_record_size(reader.bytes(), true))
            confirm(context);
        if (reader.size() <= context.budget().limits.head_size)
            return;
        reader.drop();
        if (is_confirmed()) {
            ++context.budget().counters.oversized;
            context.report_uninspected(Anomaly::message_limit);
        }
    }

    /// Returns whether it is well formed.
    bool read_message(Direction direction, Bytes wire, ParserContext &context) {
        const std::optional<Krb5Message> message = Krb5Message::parse(wire);
        if (!message)
            return false;
        confirm(context);
        ++context.budget().counters.messages;
        const bool is_request = message->is_request();
        const bool awaits_answer = is_request || message->type == krb5_type::ap_req;
        const uint8_t answered = std::exchange(_request_type, awaits_answer ? message->type : 0);
        if (!is_request && !message->is_reply() && !message->error_code)
            return true;
        const uint64_t number = _messages++;
        const uint32_t event = is_request ? krb5_event::request : krb5_event::response;
        if (!context.wanted(event))
            return true;
        auto &transaction = context.arena().make<Krb5Transaction>();
        transaction.message =
            Krb5Message::parse(context.arena().copy(wire)).value_or(Krb5Message());
        transaction.request_type = answered;
        transaction.tx_id = number;
        transaction.orientation = direction;
        context.raise(event, transaction);
        return true;
    }

    void report_malformed(ParserContext &context) const {
        if (!is_confirmed())
            return;
        ++context.budget().counters.malformed;
        context.report_uninspected(Anomaly::bad_message);
    }

    uint64_t _messages = 0;
    uint8_t _request_type = 0; ///< of the latest message, if that awaits an answer
    uint8_t _misses = 0;
};

Probe probe_krb5(const Opening &opening) {
    if (opening.kind != Opening::datagram)
        return probe_answer(opening, may_begin_krb5_record(opening.bytes.first(krb5_opening_size)));
    return Krb5Message::may_begin(opening.bytes, opening.bytes.size) ? Probe::yes
           : opening.number == 0                                     ? Probe::more
                                                                     : Probe::no;
}

} // namespace

const Protocol &krb5_protocol() {
    static const Protocol krb5 = [] {
        Protocol made{krb5_schema(), probe_krb5, parser_type<Krb5Connection>()};
        made.reads_datagrams = true;
        return made;
    }();
    return krb5;
}

} // namespace weir::proto
