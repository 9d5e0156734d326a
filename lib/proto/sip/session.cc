#include "proto/sip/session.hh"

#include "base/ascii.hh"

namespace weir::proto {

void raise_sip_message(SipMessage message, Direction direction, ParserContext &context) {
    ++context.budget().counters.messages;
    message.orientation = direction;
    if (context.wanted(direction))
        context.raise(direction, context.arena().make<SipMessage>(std::move(message)));
}

void SipSession::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    Side &side = _sides[direction];
    if (chunk.gap != 0) {
        const uint64_t body_left = side.body_left;
        end_message(direction, context);
        side.is_searching = chunk.gap > body_left;
        side.body_left = body_left - std::min(body_left, chunk.gap);
        side.place = side.body_left != 0 ? Place::body : Place::start_line;
    }
    side.is_searching |= chunk.offset == 0 && context.is_midstream();
    for (std::string_view input = chunk.bytes.text(); !input.empty();) {
        if (side.place == Place::body) {
            const std::string_view bytes = ascii::take(input, side.body_left);
            if (!side.text.empty()) // otherwise it was raised at a gap
                keep(side, bytes, context);
            side.body_left -= bytes.size();
        } else if (!read_line(direction, input, context)) {
            return context.finish();
        }
        if (side.place == Place::body && side.body_left == 0)
            end_message(direction, context);
    }
}

void SipSession::keep(Side &side, std::string_view bytes, ParserContext &context) const {
    const size_t room = longest_message - side.text.size();
    side.text += bytes.substr(0, room);
    if (bytes.size() > room && !std::exchange(side.is_truncated, true) && _is_confirmed) {
        ++context.budget().counters.oversized;
        context.report_uninspected(Anomaly::message_limit);
    }
}

bool SipSession::read_line(Direction direction, std::string_view &input, ParserContext &context) {
    Side &side = _sides[direction];
    const std::string_view piece =
        ascii::take(input, std::min(input.find('\n'), input.size() - 1) + 1);
    keep(side, piece, context);
    side.line_size += piece.size() - std::count(piece.begin(), piece.end(), '\r');
    if (piece.back() != '\n')
        return _is_confirmed || !side.is_truncated;
    const bool is_blank = std::exchange(side.line_size, 0) == 1;
    if (side.place == Place::start_line && is_blank) { // it keeps the connection alive
        side.text.clear();
    } else if (side.place == Place::start_line) {
        return end_start_line(side, context);
    } else if (is_blank) {
        const std::optional<SipMessage> head = SipMessage::parse(side.text);
        const std::optional<uint64_t> length = head ? head->content_length() : std::nullopt;
        if (!length) {
            ++context.budget().counters.malformed;
            context.report_uninspected(Anomaly::bad_message);
        }
        side.is_searching = !length;
        side.body_left = length.value_or(0);
        side.place = Place::body;
    }
    return true;
}

bool SipSession::end_start_line(Side &side, ParserContext &context) {
    if (SipMessage::parse(side.text)) {
        _is_confirmed = true;
        context.confirm();
        context.budget().counters.resumed += std::exchange(side.is_searching, false);
        side.place = Place::headers;
        return true;
    }
    side.text.clear();
    side.is_truncated = false;
    if (_is_confirmed && !std::exchange(side.is_searching, true)) {
        ++context.budget().counters.malformed;
        context.report_uninspected(Anomaly::bad_message);
    }
    return _is_confirmed;
}

void SipSession::end_message(Direction direction, ParserContext &context) {
    Side &side = _sides[direction];
    if (side.place != Place::start_line && !side.text.empty())
        if (auto message =
                SipMessage::parse(context.arena().copy(ascii::bytes_of(side.text)).text()))
            raise_sip_message(std::move(*message), direction, context);
    const bool is_searching = side.is_searching;
    side = {};
    side.is_searching = is_searching;
}

} // namespace weir::proto
