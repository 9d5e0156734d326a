// SSH in the application layer.
#include "base/ascii.hh"
#include "proto/preamble.hh"
#include "proto/ssh/fields.hh"
#include "proto/ssh/stream.hh"
#include "proto/summary_pool.hh"

namespace weir::proto {
namespace {

struct SharedSsh {
    explicit SharedSsh(ParserBudget &budget)
        : messages(budget.limits.memory, budget.counters.evictions, budget.limits.pools),
          summaries(budget) {}

    SshStream::Pool messages;
    SummaryPool<SshDetail> summaries;
};

/// The client's banner or any KEXINIT confirms the protocol. The server's banner does so only if
/// it is the first line, since other text may quote a banner.
class SshConnection final : public Parser {
  public:
    explicit SshConnection(ParserContext &context)
        : _shared(context.budget().shared<SharedSsh>()) {}
    ~SshConnection() override {
        for (SshStream &stream : _streams)
            stream.drop_message(_shared.messages);
        _shared.summaries.release(_summary);
    }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override {
        _context = &context;
        SshStream &stream = _streams[direction];
        const bool was_other_protocol = is_other_protocol(direction);
        std::string_view input = find_place(direction, chunk);
        while (!input.empty() && stream.is_reading()) {
            const bool allows_greeting = direction == to_client && !is_other_protocol(to_server);
            if (_is_version_1 && stream.is_in_packets())
                stream.stop();
            else
                handle(direction, stream.read(input, allows_greeting, _shared.messages));
        }
        stream.keep_message(_shared.messages);
        if (is_other_protocol(direction) && !was_other_protocol)
            report_malformed(direction);
        if (is_over(to_server) && is_over(to_client)) {
            end_handshake();
            context.finish();
        }
        _shared.summaries.commit(_summary);
    }
    void tunnel_begins(Direction direction) override {
        if (_streams[direction].has_banner())
            return;
        _preamble.start_again(direction);
        start_again(direction);
    }
    void end(ParserContext &context) override {
        _context = &context;
        end_handshake();
        _shared.summaries.commit(_summary);
    }
    const Transaction *summary() const override { return _shared.summaries.find(_summary); }
    Transaction *current_transaction(Direction direction, Arena &arena) const override {
        const SshDetail *known = _shared.summaries.find(_summary);
        return known ? &copy_of(*known, direction, arena) : nullptr;
    }

  private:
    using Found = SshStream::Found;

    static SshDetail &copy_of(const SshDetail &known, Direction sender, Arena &arena) {
        auto &copy = arena.make<SshDetail>(known);
        copy.sender = sender;
        return copy;
    }

    /// Deals with evictions, gaps and preambles, and returns the bytes that are left to read.
    std::string_view find_place(Direction direction, const Chunk &chunk) {
        SshStream &stream = _streams[direction];
        if (stream.was_evicted(_shared.messages)) {
            _context->report_uninspected(Anomaly::state_evicted);
            stream.drop_message(_shared.messages);
        }
        if (chunk.gap != 0) {
            _preamble.give_up(direction);
            stream.skip(chunk.gap, chunk.bytes.text(), _shared.messages);
        } else if (_context->is_midstream() && chunk.offset == 0 && !chunk.bytes.empty() &&
                   chunk.bytes[0] == 0 && !_preamble_was_seen) {
            stream.resync(_shared.messages);
        }
        const size_t skipped = _preamble.skip(direction, chunk.bytes.text());
        if (skipped != 0)
            start_again(direction);
        return chunk.bytes.after(skipped).text();
    }

    /// The bytes so far were a proxy's, and SSH may begin with the next one.
    void start_again(Direction direction) {
        _streams[direction].drop_message(_shared.messages);
        _streams[direction] = {};
        _lacks_banner[direction] = false;
        _preamble_was_seen = true;
    }

    void handle(Direction direction, Found found) {
        SshStream &stream = _streams[direction];
        switch (found) {
        case Found::nothing:
            return;
        case Found::resumed:
            _context->budget().counters.resumed += _is_confirmed;
            return;
        case Found::banner:
        case Found::long_banner:
            if (const auto line = stream.message(_shared.messages))
                read_banner(direction, *line, found == Found::long_banner);
            break;
        case Found::kexinit:
            read_kexinit(direction, stream.message(_shared.messages).value_or(""));
            break;
        case Found::no_banner:
            _lacks_banner[direction] = true;
            break;
        case Found::malformed:
            report_malformed(direction);
            break;
        case Found::oversized:
            if (_is_confirmed)
                report_oversized();
            break;
        }
        stream.drop_message(_shared.messages);
    }

    void read_banner(Direction direction, std::string_view line, bool is_cut) {
        std::optional<SshBanner> banner = SshBanner::parse(line);
        if (!banner) {
            _streams[direction].stop();
            _lacks_banner[direction] = true;
            return;
        }
        if (is_cut)
            report_oversized();
        if (direction == to_server || !_streams[to_client].has_greeting())
            confirm();
        _is_version_1 |= banner->is_version_1();
        change_summary().ends[direction].banner = std::move(banner);
        raise_message(direction == to_server ? ssh_event::client_banner : ssh_event::server_banner,
                      direction);
    }

    void read_kexinit(Direction direction, std::string_view payload) {
        std::optional<std::string> text = hassh_text(ascii::bytes_of(payload), direction);
        if (!text)
            return report_malformed(direction);
        confirm();
        change_summary().ends[direction].hassh_text = std::move(text);
        raise_message(direction == to_server ? ssh_event::client_kexinit
                                             : ssh_event::server_kexinit,
                      direction);
    }

    void report_malformed(Direction direction) {
        if (!_is_confirmed || _streams[direction].is_guessing())
            return;
        ++_context->budget().counters.malformed;
        _context->report_uninspected(Anomaly::bad_message);
    }
    void report_oversized() {
        ++_context->budget().counters.oversized;
        _context->report_uninspected(Anomaly::message_limit);
    }

    /// The first bytes of a preamble are no banner either, so this waits until they are ruled out.
    bool is_other_protocol(Direction direction) const {
        return _lacks_banner[direction] && _preamble.finished(direction);
    }
    bool is_over(Direction direction) const {
        const SshStream &stream = _streams[direction];
        return _preamble.finished(direction) &&
               (!stream.is_reading() || (_is_version_1 && stream.is_in_packets()));
    }
    void confirm() {
        _is_confirmed = true;
        _context->confirm();
    }

    void end_handshake() {
        if (!_is_confirmed)
            return;
        confirm(); // an element may have subscribed since
        const bool is_encrypted =
            _streams[to_server].is_encrypted() && _streams[to_client].is_encrypted();
        if (is_encrypted)
            change_summary().encrypted = true;
        raise(ssh_event::handshake);
        if (is_encrypted)
            raise(ssh_event::encrypted);
    }

    SshDetail &change_summary() { return _shared.summaries.change(_summary, *_context); }
    void raise_message(uint32_t event, Direction sender) {
        ++_context->budget().counters.messages;
        raise(event, sender);
    }
    void raise(uint32_t event, Direction sender = to_server) {
        if (_context->wanted(event))
            _context->raise(event, copy_of(change_summary(), sender, _context->arena()));
    }

    SharedSsh &_shared;
    ParserContext *_context = nullptr; ///< of the present call
    std::array<SshStream, 2> _streams;
    Preamble _preamble{};
    PoolHandle _summary{};
    std::array<bool, 2> _lacks_banner{};
    bool _preamble_was_seen = false;
    bool _is_version_1 = false;
    bool _is_confirmed = false;
};

/// It judges by the first byte alone, so that its answer does not depend on the size of a segment.
Probe probe_ssh(const Opening &opening) {
    const uint8_t first = opening.bytes[0];
    const bool may_be_packet = opening.kind == Opening::midstream && first == 0;
    const bool is_text = ascii::is_text(static_cast<char>(first));
    const bool may_be_greeting = opening.number == 0 && opening.direction == to_client && is_text;
    const bool may_begin = first == SshBanner::prefix.front() || may_be_packet || may_be_greeting ||
                           Preamble::may_begin(opening);
    return may_begin ? Probe::yes : Probe::no;
}

} // namespace

const Protocol &ssh_protocol() {
    static const Protocol ssh{ssh_schema(), probe_ssh, parser_type<SshConnection>()};
    return ssh;
}

} // namespace weir::proto
