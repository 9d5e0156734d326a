#include "proto/ftp/session.hh"

#include "base/text_file.hh"

namespace weir::proto {
namespace {

constexpr uint16_t ftp_port = 21;
constexpr unsigned ftp_tls_agreed = 234;

bool is_any_of(unsigned code, std::initializer_list<unsigned> codes) {
    return std::count(codes.begin(), codes.end(), code) != 0;
}

/// Servers change passwords with commands such as SITE PSWD, SITE CPWD, SITE CHPASS, SITE ADDUSER
/// and SITE CHANGE.
std::string_view without_secrets(const FtpVerb &verb, std::string_view argument) {
    if (verb.role == FtpVerb::secret)
        return {};
    std::string_view rest = argument;
    const std::string_view word = ascii::take_word(rest);
    const bool sets_password = verb.role == FtpVerb::site &&
                               (ascii::contains(word, "pass") || ascii::contains(word, "pswd") ||
                                ascii::contains(word, "pw") || ascii::contains(word, "adduser") ||
                                ascii::same(word, "change"));
    // SMTP has AUTH too, and puts credentials behind the name of the mechanism.
    return sets_password || verb.role == FtpVerb::auth ? word : argument;
}

/// Some servers quote a command that they do not understand, as in `500 'ACCT x': not understood`.
/// Such a reply is cut behind the verb, if the argument may be a secret.
std::string_view without_quoted_secret(const FtpVerb *verb, std::string_view line) {
    const bool may_have_secret =
        verb && (verb->role == FtpVerb::secret || verb->role == FtpVerb::site ||
                 verb->role == FtpVerb::auth);
    if (!may_have_secret || !ascii::starts_with(line, "50"))
        return line;
    const size_t at = ascii::find(line, lower_case(verb->name) + ' ');
    return at == std::string_view::npos ? line : line.substr(0, at + verb->name.size());
}

} // namespace

void FtpSession::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    _context = &context;
    _has_missed |= context.is_midstream() || (chunk.gap != 0 && !_is_confirmed);
    LineReader &lines = _lines[direction];
    if (chunk.gap != 0)
        skip_gap(direction);
    std::string_view input = chunk.bytes.text();
    const auto offset = [&] { return chunk.offset + chunk.bytes.size - input.size(); };
    while (!input.empty() && !_is_over) {
        // If the server is not seen, only the client's next byte shows that it has agreed to TLS.
        if (direction == to_server && (!_has_reply || _has_gap) && !lines.is_in_line() &&
            input.front() == tls_handshake_byte && !_pending.empty() &&
            _pending.back().detail.is_auth_tls)
            return begin_tls(direction, offset());
        if (const std::optional<TextLine> line = lines.read(input))
            direction == to_server ? read_command(*line) : read_reply_line(*line);
        if (_is_tls_agreed)
            return begin_tls(direction, offset());
    }
}

// Bytes wait behind a hole for a while, so the other end's may have overtaken them.
void FtpSession::skip_gap(Direction direction) {
    _context->budget().counters.resumed += _is_confirmed;
    _lines[direction].restart();
    _has_gap = true;
    if (direction == to_server)
        return;
    _replied_to.reset();
    // Of one or two commands, the next reply is for the last. Of more, it is not known for which.
    const size_t kept = _pending.size() <= 2 ? 1 : 0;
    while (_pending.size() > kept)
        retire(_pending.begin());
}

void FtpSession::close(Direction direction, const Chunk &, ParserContext &context) {
    _context = &context;
    if (direction == to_client)
        log_all();
}

void FtpSession::end(ParserContext &context) {
    _context = &context;
    log_all();
}

void FtpSession::read_command(const TextLine &line) {
    std::string_view argument = ascii::trim(line.text);
    if (argument.empty())
        return note_stray_line(to_server);
    _has_command = true;
    // Clients wait for each reply, so after a gap an earlier command has most likely missed its own.
    while (_has_gap && !_pending.empty() && !_pending.back().has_begun)
        retire(std::prev(_pending.end()));
    const FtpVerb *verb = FtpVerb::find(ascii::take_word(argument));
    Pending &pending = *add(_pending.end());
    FtpDetail &command = pending.detail;
    if (verb) {
        command.verb = verb;
        command.is_auth_tls = verb->role == FtpVerb::auth && ascii::same(argument, "TLS");
        command.argument = command.is_auth_tls ? "" : without_secrets(*verb, argument);
        command.is_command_truncated = line.is_truncated;
        _text_size += command.argument.size();
        recognise(command);
        pending.intent = _transfers.on_command(command, *_context);
    }
    if (!_is_confirmed)
        return note_stray_line(to_server);
    if (line.is_truncated)
        report_limit();
    if (_context->wanted(ftp_event::command))
        _context->raise(ftp_event::command, _context->arena().make<FtpDetail>(command));
}

void FtpSession::recognise(const FtpDetail &command) {
    const FtpVerb::Sharing sharing = command.verb->sharing;
    _has_pop3_command |= sharing == FtpVerb::with_pop3;
    const bool is_telling = sharing == FtpVerb::ftp_only || command.is_auth_tls;
    if (is_telling || (_has_reply && _has_pop3_command) ||
        _context->event().flow->destination_port(to_server) == ftp_port)
        confirm();
}

void FtpSession::read_reply_line(const TextLine &line) {
    const std::optional<ReplyLine> reply = ReplyLine::parse(line.text);
    if (!reply && !_is_confirmed && !_has_reply)
        return note_stray_line(to_client);
    if (ascii::trim(line.text).empty())
        return;
    const auto command = _replied_to ? *_replied_to : command_for(reply);
    FtpDetail &detail = command->detail;
    const std::string_view text = without_quoted_secret(
        detail.verb,
        line.text.substr(0, std::max<size_t>(line.text.find_last_not_of(" \t\r") + 1, 4)));
    const bool has_room = detail.replies.size() + text.size() < longest_replies;
    if (has_room) {
        detail.replies.append(text) += '\n';
        _text_size += text.size() + 1;
    }
    if ((line.is_truncated || !has_room) && !std::exchange(detail.is_reply_truncated, true))
        report_limit();
    if (!reply)
        return;
    _has_reply = true;
    if (_has_pop3_command || reply->greets_as("ftp", "smtp") ||
        is_any_of(reply->code, {227, 229, 230, 257, 331}))
        confirm();
    if (!_replied_to && !reply->is_last) {
        _replied_to = command;
        _reply_code = reply->code;
    } else if (reply->is_last && (!_replied_to || reply->code == _reply_code)) {
        end_reply(command, *reply);
    }
}

FtpSession::Queue::iterator FtpSession::command_for(const std::optional<ReplyLine> &reply) {
    const unsigned code = reply ? reply->code : 0;
    const bool is_greeting = !_has_reply && (is_any_of(code, {120, 220}) || !_has_missed);
    if (is_greeting || _pending.empty())
        return add(_pending.begin());
    // A client may send NOOP or STAT during a transfer, and those are answered first.
    if (_pending.front().has_begun && _pending.size() > 1 && is_any_of(code, {200, 211, 212, 213}))
        return std::next(_pending.begin());
    return _pending.begin();
}

void FtpSession::end_reply(Queue::iterator command, const ReplyLine &reply) {
    _replied_to.reset();
    if (!_is_confirmed && !_has_missed && is_any_of(reply.code, {250, 354}))
        return stop(); // the server has accepted a command of SMTP
    const FtpVerb *verb = command->detail.verb;
    _transfers.on_reply(command->detail, command->intent, reply.code, reply.text, *_context);
    if (reply.code == ftp_tls_agreed && (verb ? verb->role == FtpVerb::auth : !_has_command)) {
        confirm();
        _is_tls_agreed = true;
    }
    command->has_begun = true;
    command->detail.is_answered = reply.code >= 200;
    if (command->detail.is_answered)
        retire(command);
}

FtpSession::Queue::iterator FtpSession::add(Queue::iterator place) {
    const auto added = _pending.emplace(place);
    added->detail.tx_id = _transactions++;
    if (_pending.size() > most_pending) {
        if (_has_reply && _is_confirmed) {
            ++_context->budget().counters.pipeline_limited;
            _context->report_uninspected(Anomaly::message_limit);
        }
        retire(added == _pending.begin() ? std::next(added) : _pending.begin());
    }
    return added;
}

void FtpSession::retire(Queue::iterator command) {
    if (_replied_to == command)
        _replied_to.reset();
    FtpDetail &detail = command->detail;
    const bool is_kept = !_is_confirmed && _early.size() < most_stray_lines;
    if (is_kept) {
        _early.push_back(std::move(detail));
    } else {
        _text_size -= detail.argument.size() + detail.replies.size();
        if (_is_confirmed)
            log(std::move(detail));
    }
    _pending.erase(command);
}

void FtpSession::log(FtpDetail detail) {
    if (!detail.verb && detail.replies.empty())
        return;
    ++_context->budget().counters.messages;
    if (_context->wanted(ftp_event::transaction))
        _context->raise(ftp_event::transaction, _context->arena().make<FtpDetail>(detail));
    _last = std::move(detail);
}

void FtpSession::log_all() {
    while (_is_confirmed && !_pending.empty())
        retire(_pending.begin());
}

void FtpSession::begin_tls(Direction direction, uint64_t offset) {
    log_all();
    hand_over_to_tls(direction, offset, *_context);
    _is_over = true;
}

void FtpSession::confirm() {
    if (std::exchange(_is_confirmed, true))
        return;
    _context->confirm();
    for (FtpDetail &detail : std::exchange(_early, {})) {
        _text_size -= detail.argument.size() + detail.replies.size();
        log(std::move(detail));
    }
}

void FtpSession::stop() {
    _is_over = true;
    _context->finish();
}

void FtpSession::note_stray_line(Direction direction) {
    if (!_is_confirmed && !_has_reply && _stray_lines.rules_out(direction, _has_missed))
        stop();
}

void FtpSession::report_limit() {
    if (!_is_confirmed)
        return;
    ++_context->budget().counters.oversized;
    _context->report(Anomaly::message_limit);
}

const FtpDetail *FtpSession::latest(Direction direction) const {
    if (_pending.empty())
        return _last ? &*_last : nullptr;
    return &(direction == to_server ? _pending.back() : _pending.front()).detail;
}

size_t FtpSession::footprint() const {
    // Strings grow by doubling, and a transfer has a copy of its command's argument.
    return _lines[to_server].footprint() + _lines[to_client].footprint() + _transfers.footprint() +
           (_pending.size() + _early.size()) * (sizeof(Pending) + sizeof(FtpTransfer)) +
           2 * _text_size + (_last ? _last->argument.capacity() + _last->replies.capacity() : 0);
}

} // namespace weir::proto
