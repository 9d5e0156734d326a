// What an SMTP server's replies do to its session.
#include "proto/smtp/session.hh"

namespace weir::proto {
namespace {

namespace smtp_code {
constexpr unsigned ready = 220;
constexpr unsigned challenge = 334;
constexpr unsigned start_mail = 354;
constexpr unsigned unrecognised = 500;
constexpr unsigned not_implemented = 502;
} // namespace smtp_code

/// Whether only FTP has this code. They accept a user, a password or AUTH TLS.
bool is_ftp_login_code(unsigned code) {
    return code == 230 || code == 234 || code == 331;
}

} // namespace

void SmtpSession::read_reply_line(const TextLine &line, uint64_t end_offset) {
    const std::optional<ReplyLine> reply = ReplyLine::parse(line.text);
    if (!reply) {
        if (_is_confirmed && !line.text.empty() && !std::exchange(_has_bad_reply, true)) {
            ++_context->budget().counters.malformed;
            _context->report(Anomaly::bad_message);
        }
        return note_stray_line(to_client);
    }
    _has_reply = true;
    if (reply->code == smtp_code::start_mail || reply->greets_as("smtp", "ftp"))
        confirm();
    if (!_is_confirmed && is_ftp_login_code(reply->code))
        stop();
    else if (reply->is_last)
        read_reply(*reply, end_offset);
}

// A code that fits only one command is paired with that, in case replies were lost.
void SmtpSession::read_reply(const ReplyLine &reply, uint64_t end_offset) {
    if (!std::exchange(_is_greeted, true) && (!_has_missed || !awaits_tls()) &&
        (reply.code == smtp_code::ready || !_has_missed))
        return;
    // If the client is not seen, a second greeting that follows other replies answers STARTTLS.
    const bool is_unseen_starttls = _has_other_reply && !_has_command;
    _has_other_reply |= reply.code != smtp_code::ready;
    if (reply.code == smtp_code::ready && _is_confirmed && (awaits_tls() || is_unseen_starttls))
        return begin_tls(to_client, end_offset);
    if (reply.code == smtp_code::start_mail)
        return accept_data();
    if (_answered == _pending.size())
        return;
    const Awaited awaited = _pending[_answered++];
    const bool is_latest = _answered == _pending.size();
    _is_end_doubtful &= !is_latest;
    _expects_secret = is_latest && reply.code == smtp_code::challenge;
    const bool is_unknown =
        reply.code == smtp_code::unrecognised || reply.code == smtp_code::not_implemented;
    if ((awaited == Awaited::data && reply.code >= smtp_code::challenge) ||
        (awaited == Awaited::chunk && is_unknown))
        refuse_mail(awaited);
}

void SmtpSession::accept_data() {
    while (_answered < _pending.size())
        if (_pending[_answered++] == Awaited::data)
            return;
    // Unless bytes were lost, the client has hidden the command, as by sending before the greeting.
    const Flow &flow = *_context->event().flow;
    const TcpEnd &client = flow.tcp[to_server];
    const bool has_hole = flow.tracked && client.ack_seen && client.acked - client.next > 0;
    if (!_has_gap && !_has_missed && !has_hole && _context->offset(to_server) != 0)
        report_ambiguity();
    _is_data_unseen = _mode == Mode::commands;
    if (_is_data_unseen && _has_missed && !_has_command && !_lines[to_server].is_in_line())
        _mode = Mode::commands_or_data;
}

/// The server reads what follows the command as further commands.
void SmtpSession::refuse_mail(Awaited awaited) {
    const bool is_latest = _answered == _pending.size() && _mail;
    if (awaited == Awaited::chunk || !is_latest || _mail->has_bytes())
        report_ambiguity();
    if (is_latest)
        end_mail(false);
}

bool SmtpSession::awaits_tls() const {
    // Nothing may be pipelined behind STARTTLS, but a few lines must not hide it.
    const size_t count = std::min<size_t>(_pending.size() - _answered, most_stray_lines);
    return std::count(_pending.end() - static_cast<ptrdiff_t>(count), _pending.end(),
                      Awaited::starttls) != 0;
}

} // namespace weir::proto
