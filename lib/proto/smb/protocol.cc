// SMB in the application layer.
#include "proto/pooled_parser.hh"
#include "proto/probing.hh"
#include "proto/smb/framer.hh"
#include "proto/smb/smb1.hh"
#include "proto/smb/smb2.hh"

namespace weir::proto {
namespace {

bool has_smb_port(const Flow &flow) {
    return has_port(flow, 445) || has_port(flow, 139);
}

struct SmbState {
    std::array<SmbFramer, 2> framers;
    SmbSession session;
    Smb2Compound compound;
    /// The parser's list of the files that it must still end after an eviction.
    std::vector<SmbOpenFile> *orphans = nullptr;

    size_t footprint() const {
        return framers[0].footprint() + framers[1].footprint() + session.footprint();
    }
    void resync() {
        for (SmbFramer &framer : framers)
            framer.skip(UINT64_MAX);
    }
    void evict() const {
        if (orphans)
            session.handles.list_open_files(*orphans);
    }
};

class SmbConnection final : public PooledParser<SmbState> {
  public:
    using PooledParser::PooledParser;

    Transaction *current_transaction(Direction, Arena &arena) const override {
        const SmbState *state = find_state();
        const SmbTransaction *current = state ? state->session.current_transaction() : nullptr;
        return current ? &state->session.reporter.publish(*current, arena) : nullptr;
    }

  private:
    using Found = SmbFramer::Found;

    bool read(SmbState &state, Direction direction, const Chunk &chunk, bool is_lost,
              ParserContext &context) override {
        end_orphans(context);
        state.orphans = &_orphans;
        SmbSession &session = state.session;
        session.reporter.context = &context;
        session.reporter.client = _client.value_or(to_server);
        SmbFramer &framer = state.framers[direction];
        if (is_lost || chunk.gap != 0) {
            const SmbFramer::Loss loss = framer.skip(is_lost ? UINT64_MAX : chunk.gap);
            session.read_rest(session.reporter.oriented(direction), {}, loss.in_rest);
            if (loss.has_messages)
                session.note_lost_messages(session.reporter.oriented(direction));
        }
        std::string_view input = chunk.bytes.text();
        for (Found found = Found::head; found != Found::nothing;) {
            const bool was_searching = framer.is_searching();
            found = framer.read(input);
            context.budget().counters.resumed += was_searching && !framer.is_searching();
            if (found == Found::head) {
                read_message(state, direction, context);
            } else if (found == Found::rest) {
                session.read_rest(session.reporter.oriented(direction), framer.bytes(), 0);
            } else if (found == Found::malformed && !is_confirmed()) {
                framer = {};
                return false;
            } else if (found == Found::malformed) {
                session.reporter.report_malformed();
                session.note_lost_messages(session.reporter.oriented(direction));
            }
        }
        framer.keep();
        return true;
    }

    void flush(SmbState *state, ParserContext &context) override {
        end_orphans(context);
        if (!state)
            return;
        state->session.reporter.context = &context;
        state->session.finish();
    }

    uint64_t raised_footprint(const SmbState &state) const override {
        return state.session.reporter.published_size();
    }

    void read_message(SmbState &state, Direction direction, ParserContext &context) {
        confirm(context);
        ++context.budget().counters.messages;
        SmbSession &session = state.session;
        const Bytes head = state.framers[direction].bytes();
        const bool is_smb1 = head[0] == SmbFramer::smb1;
        if (!is_smb1 && head[0] != SmbFramer::smb2) {
            // A compressed message may hold a part of any file, whereas a file is encrypted whole.
            if (head[0] == SmbFramer::compressed) {
                session.handles.note_lost_messages(session.reporter.oriented(direction));
                report_compression(context);
            }
            return;
        }
        if (!_client) {
            const bool is_response = is_smb1 ? is_smb1_response(head) : is_smb2_response(head);
            const Direction by_flag = is_response ? opposite(direction) : direction;
            session.reporter.client = _client.emplace(context.is_midstream() ? by_flag : to_server);
        }
        const SmbMessage message{session.reporter.oriented(direction), head,
                                 state.framers[direction].message_size()};
        if (is_smb1)
            read_smb1(message, session);
        else
            read_smb2(message, session, state.compound);
    }

    void report_compression(ParserContext &context) {
        if (std::exchange(_has_compression, true))
            return;
        ++context.budget().counters.undecoded;
        context.report_uninspected(Anomaly::bad_encoding);
    }

    /// One read or write may have megabytes, so the search is not limited on SMB's own ports.
    uint64_t search_depth(ParserContext &context) const override {
        return has_smb_port(*context.event().flow) ? UINT64_MAX
                                                   : PooledParser::search_depth(context);
    }

    void end_orphans(ParserContext &context) {
        for (const SmbOpenFile &file : std::exchange(_orphans, {}))
            file.is_recorded ? context.close_file(file.id, {}) : context.discard_file(file.id);
    }

    std::vector<SmbOpenFile> _orphans;
    std::optional<Direction> _client; ///< known from the first message
    bool _has_compression = false;
};

Probe probe_smb(const Opening &opening) {
    const bool is_searched = opening.kind == Opening::midstream && has_smb_port(opening.flow);
    return probe_answer(opening, is_searched || SmbFramer::may_begin(opening.bytes));
}

} // namespace

const Protocol &smb_protocol() {
    static const Protocol smb = [] {
        Protocol made{smb_schema(), probe_smb, parser_type<SmbConnection>()};
        made.carries_files = true;
        return made;
    }();
    return smb;
}

} // namespace weir::proto
