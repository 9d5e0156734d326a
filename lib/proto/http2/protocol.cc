// How HTTP/2 is recognised, and its entry in the registry.
#include "base/ascii.hh"
#include "proto/http2/connection.hh"

namespace weir::proto {
namespace {

/// Who sends a header block that begins with this byte, if that is a pseudo-header of HPACK's static
/// table.
std::optional<Direction> sender_of_block(uint8_t first) {
    constexpr unsigned last_of_requests = 7;
    constexpr unsigned last_of_responses = 14;
    const unsigned index = first & (first >= 0x80 ? 0x7F : first >= 0x40 ? 0x3F : 0x2F);
    if (index == 0 || index > last_of_responses)
        return std::nullopt;
    return index <= last_of_requests ? to_server : to_client;
}

Probe probe_http2(const Opening &opening) {
    const std::string_view text = opening.bytes.text().substr(0, Http2Frame::preface.size());
    const bool is_midstream = opening.kind == Opening::midstream;
    const bool may_be_preface = (is_midstream || opening.direction == to_server) &&
                                text == Http2Frame::preface.substr(0, text.size());
    const bool may_be_frame = (is_midstream || opening.direction == to_client) && text[0] == '\0';
    return may_be_preface || may_be_frame || Preamble::may_begin(opening) ? Probe::yes : Probe::no;
}

} // namespace

void Http2Connection::tunnel_begins(Direction direction) {
    if (_session && _sides[direction].has_begun)
        return;
    _preamble.start_again(direction);
    start(direction, false);
}

void Http2Connection::start(Direction direction, bool is_midstream) {
    Side &side = _sides[direction];
    side = {{}, side.offset};
    side.is_whole = !is_midstream;
    side.frames.start(is_midstream             ? Start::either
                      : direction == to_server ? Start::preface
                                               : Start::settings);
    if (_session)
        side.frames.accept_any_frame();
}

/// Looks for a sign of the protocol.
void Http2Connection::examine(Direction direction, Found found) {
    constexpr unsigned most_frames = 200;
    Side &side = _sides[direction];
    const bool is_first_frame = found == Found::header && side.frame_count == 0;
    if (found == Found::preface ||
        (is_first_frame && side.is_whole && upgrade_request(opposite(direction)))) {
        confirm(is_first_frame ? opposite(direction) : direction);
        handle(direction, found);
    } else if (found == Found::header && side.frame_count++ < most_frames) {
        side.opening_size = 0;
    } else if (found == Found::content) {
        examine_content(direction);
    } else if (found == Found::end) {
        side.is_whole &= !side.frames.frame().carries_headers();
    } else {
        side.frames.stop();
    }
}

void Http2Connection::examine_content(Direction direction) {
    Side &side = _sides[direction];
    const Http2Frame &frame = side.frames.frame();
    const bool is_first_settings = frame.type == Http2Frame::settings && side.frame_count == 1;
    const size_t needed = is_first_settings                   ? 2
                          : frame.type == Http2Frame::headers ? frame.block_offset() + 1
                                                              : 0;
    std::string_view content = side.frames.content();
    if (side.opening_size >= needed)
        return;
    for (const char byte : ascii::take(content, needed - side.opening_size))
        side.opening[side.opening_size++] = byte;
    if (side.opening_size < needed)
        return;
    constexpr unsigned highest_setting = 9;
    const std::string_view opening(side.opening.data(), needed);
    const uint8_t last = opening.back();
    const bool is_setting = opening.front() == '\0' && last != 0 && last <= highest_setting;
    const std::optional<Direction> sender = !is_first_settings ? sender_of_block(last)
                                            : is_setting       ? std::optional(to_client)
                                                               : std::nullopt;
    if (!sender)
        return;
    confirm(*sender == to_server ? direction : opposite(direction));
    handle(direction, Found::header);
    Http2Call now = call();
    session().add_content(*sender, frame, 0, opening, now);
    session().add_content(*sender, frame, 0, content, now);
}

void Http2Connection::confirm(Direction client) {
    _client = client;
    _context->confirm();
    begin_session();
    Http2Call now = call();
    for (Side &side : _sides) {
        side.frames.accept_any_frame();
        if (!side.frames.is_stopped())
            continue;
        if (std::exchange(side.is_whole, false))
            now.report_unreadable();
        side.frames.start(Start::search);
    }
    if (const HttpMessage *request = upgrade_request(client))
        session().streams.add_upgrade_request(*request, now);
}

/// The HTTP/1 request that has asked for HTTP/2 and has not been refused, or null.
const HttpMessage *Http2Connection::upgrade_request(Direction client) const {
    const auto *http = static_cast<const HttpDetail *>(_context->upgraded_transaction(client));
    const bool asks = http && http->request &&
                      ascii::contains(http->request->header("upgrade"), "h2c") &&
                      (!http->response || http->response->status == 101);
    return asks ? http->request : nullptr;
}

/// The first bytes of a preamble are no preface either, so this waits until they are ruled out.
/// Only a client whose start was seen can rule the protocol out by itself.
bool Http2Connection::is_other_protocol(Direction direction) const {
    const auto has_failed = [&](Direction each) {
        return _sides[each].frames.is_stopped() && _preamble.finished(each);
    };
    return has_failed(direction) && ((_sides[direction].is_whole && direction == to_server) ||
                                     _context->offset(opposite(direction)) != 0);
}

const Protocol &http2_protocol() {
    static const Protocol http2 = [] {
        Protocol made{http2_schema(), probe_http2, parser_type<Http2Connection>()};
        made.carries_files = true;
        made.upgrades_from = &http_protocol();
        return made;
    }();
    return http2;
}

} // namespace weir::proto
