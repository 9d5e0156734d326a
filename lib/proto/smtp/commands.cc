// What an SMTP client's commands do to its session. Of AUTH, nothing is kept.
#include "base/text_file.hh"
#include "proto/smtp/session.hh"

namespace weir::proto {
namespace {

/// The address in `FROM:<a@example.org> SIZE=9`, if the argument starts with `keyword` and a colon.
std::optional<std::string_view> path_after(std::string_view keyword, std::string_view argument) {
    if (argument.find(':') == std::string_view::npos ||
        !ascii::same(ascii::trim(ascii::take_until(argument, ':')), keyword))
        return std::nullopt;
    argument = ascii::trim_front(argument);
    size_t size = 0;
    for (bool is_quoted = false;
         size < argument.size() && (is_quoted || !ascii::is_space(argument[size])); ++size)
        is_quoted ^= argument[size] == '"';
    return argument.substr(0, size);
}

} // namespace

bool SmtpSession::is_command(std::string_view line) {
    const std::string_view verb = ascii::take_word(line);
    const auto is = [&](std::string_view name) { return ascii::same(verb, name); };
    if (line.empty())
        return is("DATA") || is("QUIT") || is("RSET") || is("NOOP") || is("STARTTLS");
    return is("EHLO") || is("HELO") || (is("MAIL") && path_after("FROM", line)) ||
           (is("RCPT") && path_after("TO", line));
}

void SmtpSession::read_command(const TextLine &line) {
    _has_command = true;
    std::string_view argument = ascii::trim(line.text);
    const std::string_view verb = ascii::take_word(argument);
    if (_is_end_doubtful && !verb.empty() && !(ascii::same(verb, "QUIT") && argument.empty())) {
        _is_end_doubtful = false;
        report_ambiguity();
    }
    begin_transaction();
    const bool is_secret = std::exchange(_expects_secret, false);
    await(is_secret ? Awaited::other : obey(verb, argument, line));
    if (line.is_truncated && _is_confirmed && !is_secret && !ascii::same(verb, "AUTH")) {
        ++_context->budget().counters.oversized;
        _context->report_uninspected(Anomaly::message_limit);
    }
    note_stray_line(to_server);
}

SmtpSession::Awaited SmtpSession::obey(std::string_view verb, std::string_view argument,
                                       const TextLine &line) {
    const auto is = [&](std::string_view name) { return ascii::same(verb, name); };
    if (is("EHLO") || is("HELO"))
        greet(ascii::take_word(argument));
    else if (const auto sender = is("MAIL") ? path_after("FROM", argument) : std::nullopt)
        set_sender(*sender);
    else if (const auto recipient = is("RCPT") ? path_after("TO", argument) : std::nullopt)
        add_recipient(*recipient);
    if (!_is_confirmed && !_has_reply)
        return Awaited::other;

    const uint16_t port = _context->event().flow->destination_port(to_server);
    if (is("STARTTLS") || is("VRFY") || is("EXPN") || (is("QUIT") && (port == 25 || port == 587)))
        confirm();
    if (is("STARTTLS"))
        return Awaited::starttls;
    if (is("RSET"))
        end_transaction();
    if (is("BDAT"))
        return begin_chunk(argument);
    if (!is("DATA"))
        return Awaited::other;
    end_mail(false);
    begin_mail();
    _mode = Mode::data;
    _dots = DotReader(line.ends_in_crlf);
    return Awaited::data;
}

/// Records keep the first name. The event has the name that was just sent.
void SmtpSession::greet(std::string_view name) {
    confirm();
    if (!_transaction.helo)
        _transaction.helo = name;
    if (!_context->wanted(smtp_event::helo))
        return;
    auto &greeting = _context->arena().make<SmtpDetail>();
    greeting.tx_id = _transaction.tx_id;
    greeting.helo = name;
    _context->raise(smtp_event::helo, greeting);
}

void SmtpSession::set_sender(std::string_view address) {
    confirm();
    if (_transaction.mail_from || _has_envelope || !_transaction.rcpt_to.texts().empty()) {
        end_transaction();
        begin_transaction();
    }
    _transaction.mail_from = address;
    raise(smtp_event::mail_from);
}

void SmtpSession::add_recipient(std::string_view address) {
    confirm();
    _has_envelope = false; // the server has refused DATA, and the client tries again
    if (_transaction.rcpt_to.add(address) || std::exchange(_has_too_many_recipients, true))
        return;
    ++_context->budget().counters.oversized;
    _context->report_uninspected(Anomaly::message_limit);
}

SmtpSession::Awaited SmtpSession::begin_chunk(std::string_view argument) {
    const std::optional<uint64_t> size = number_in<uint64_t>(ascii::take_word(argument));
    if (!size) {
        report_ambiguity();
        return Awaited::other;
    }
    if (!_mail)
        begin_mail();
    _mode = Mode::chunk;
    _chunk_left = *size;
    _is_last_chunk = ascii::same(argument, "LAST");
    if (_chunk_left == 0)
        end_chunk();
    return Awaited::chunk;
}

void SmtpSession::await(Awaited awaited) {
    const bool is_full = _pending.size() == most_pending;
    if (is_full && _has_reply && _answered < most_pending) {
        ++_context->budget().counters.pipeline_limited;
        _context->report_uninspected(Anomaly::message_limit);
    }
    if (is_full || _answered == _pending.size()) {
        _pending.clear();
        _answered = 0;
    }
    _pending.push_back(awaited);
}

} // namespace weir::proto
