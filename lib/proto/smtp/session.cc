#include "proto/smtp/session.hh"

namespace weir::proto {

void SmtpSession::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    _context = &context;
    _has_missed |= context.is_midstream() || (chunk.gap != 0 && !_is_confirmed);
    _has_gap |= chunk.gap != 0;
    std::string_view input = chunk.bytes.text();
    if (direction == to_server) {
        if (chunk.gap != 0)
            skip_client_gap(chunk.gap);
        return read_client(input, chunk.offset + chunk.bytes.size);
    }
    if (chunk.gap != 0) {
        _lines[to_client].restart();
        _answered = _pending.size();
        _is_greeted = true;
        _is_end_doubtful = false;
    }
    while (!input.empty() && _mode != Mode::over)
        if (const std::optional<TextLine> line = _lines[to_client].read(input))
            read_reply_line(*line, chunk.offset + chunk.bytes.size - input.size());
}

void SmtpSession::read_client(std::string_view input, uint64_t end_offset) {
    LineReader &lines = _lines[to_server];
    while (!input.empty() && _mode != Mode::over) {
        if (lines.is_in_line() || _mode == Mode::commands || _mode == Mode::commands_or_data) {
            // If the server is not seen, only the client's next byte shows that it has agreed.
            if ((!_has_reply || _has_gap) && !lines.is_in_line() &&
                input.front() == tls_handshake_byte && !_pending.empty() &&
                _pending.back() == Awaited::starttls)
                return begin_tls(to_server, end_offset - input.size());
            if (const std::optional<TextLine> line = lines.read(input))
                _mode == Mode::commands ? read_command(*line) : resume_at(*line);
        } else if (_mode == Mode::data) {
            read_data(input);
        } else {
            read_chunk(input);
        }
    }
}

void SmtpSession::read_data(std::string_view &input) {
    _mail->read(_dots.read(input), *_context);
    if (!_dots.is_over())
        return;
    _is_end_doubtful = _dots.is_end_doubtful() && _has_reply;
    await(Awaited::other);
    end_transaction(true);
}

void SmtpSession::read_chunk(std::string_view &input) {
    const std::string_view bytes = ascii::take(input, _chunk_left);
    _mail->read(bytes, *_context);
    _chunk_left -= bytes.size();
    if (_chunk_left == 0)
        end_chunk();
}

void SmtpSession::end_chunk() {
    _mode = Mode::commands;
    if (_is_last_chunk)
        end_transaction(true);
}

void SmtpSession::skip_client_gap(uint64_t size) {
    _context->budget().counters.resumed += _is_confirmed;
    _lines[to_server].restart();
    _expects_secret = false;
    if (_mode == Mode::chunk) {
        const uint64_t lost = std::min(size, _chunk_left);
        _mail->skip_gap(lost, *_context);
        size -= lost;
        if ((_chunk_left -= lost) == 0)
            end_chunk();
        if (size == 0)
            return;
    }
    if (_mail)
        _mail->skip_gap(size, *_context);
    _answered = _pending.size();
    if (_mode == Mode::data || _is_data_unseen)
        _mode = Mode::commands_or_data;
}

/// The gap may have held DATA, or the end of a mail. Replies cannot tell, since bytes wait behind a
/// hole for a while, and the server's overtake them.
void SmtpSession::resume_at(const TextLine &line) {
    _is_data_unseen = false;
    if (is_command(line.text)) {
        if (_mail)
            end_transaction();
        _mode = Mode::commands;
        return read_command(line);
    }
    if (!_mail) {
        begin_transaction();
        begin_mail();
    }
    _mode = Mode::data;
    _dots = DotReader();
    const std::string text = std::string(line.text) + (line.ends_in_crlf ? "\r\n" : "\n");
    for (std::string_view rest = text; !rest.empty();)
        read_data(rest);
    if (line.is_truncated)
        _mail->skip_gap(1, *_context);
}

void SmtpSession::close(Direction direction, const Chunk &end, ParserContext &context) {
    _context = &context;
    if (direction == to_client)
        return;
    if (end.gap != 0)
        skip_client_gap(end.gap);
    end_transaction();
}

void SmtpSession::end(ParserContext &context) {
    _context = &context;
    end_transaction();
}

/// As in Suricata, any command begins one, so a QUIT that follows a mail has a record of its own.
void SmtpSession::begin_transaction() {
    if (std::exchange(_is_open, true))
        return;
    std::optional<std::string> helo = std::move(_transaction.helo);
    _transaction = {};
    _transaction.schema = find_protocol("smtp");
    _transaction.tx_id = _transactions++;
    _transaction.helo = std::move(helo);
    _has_envelope = _has_too_many_recipients = false;
}

void SmtpSession::begin_mail() {
    confirm();
    end_envelope();
    _mail = std::make_unique<MailReader>(_transaction);
    _is_data_unseen = false;
}

void SmtpSession::end_mail(bool is_complete) {
    if (const std::unique_ptr<MailReader> mail = std::move(_mail))
        mail->finish(is_complete, *_context);
    if (_mode != Mode::over)
        _mode = Mode::commands;
}

void SmtpSession::end_envelope() {
    if (!_has_envelope && (_transaction.mail_from || !_transaction.rcpt_to.texts().empty()))
        raise(smtp_event::envelope);
    _has_envelope = true;
}

void SmtpSession::end_transaction(bool has_whole_mail) {
    if (!_is_confirmed || !std::exchange(_is_open, false))
        return;
    end_envelope();
    end_mail(has_whole_mail);
    ++_context->budget().counters.messages;
    raise(smtp_event::transaction);
}

void SmtpSession::raise(uint32_t event) {
    if (_context->wanted(event))
        _context->raise(event, _context->arena().make<SmtpDetail>(_transaction));
}

void SmtpSession::begin_tls(Direction direction, uint64_t offset) {
    end_transaction();
    hand_over_to_tls(direction, offset, *_context);
    _mode = Mode::over;
}

void SmtpSession::confirm() {
    if (!std::exchange(_is_confirmed, true))
        _context->confirm();
}

void SmtpSession::stop() {
    _mode = Mode::over;
    _context->finish();
}

void SmtpSession::note_stray_line(Direction direction) {
    if (!_is_confirmed && !_has_reply && _stray_lines.rules_out(direction, _has_missed))
        stop();
}

/// The server may have read as commands what was read here as mail, or the reverse.
void SmtpSession::report_ambiguity() {
    ++_context->budget().counters.malformed;
    _context->report_uninspected(Anomaly::bad_message);
}

size_t SmtpSession::footprint() const {
    return _lines[to_server].footprint() + _lines[to_client].footprint() + _pending.capacity() +
           _transaction.footprint() + (_mail ? _mail->footprint() : 0);
}

} // namespace weir::proto
