#include "proto/smtp/mail_reader.hh"

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {

void MailReader::read(std::string_view bytes, ParserContext &context) {
    _context = &context;
    _has_bytes |= !bytes.empty();
    _mail.read(bytes, *this);
    if (!_mail.is_in_body() && _mail.head().has_header())
        _email.status = EmailSummary::Status::header_started;
}

void MailReader::skip_gap(uint64_t size, ParserContext &context) {
    _context = &context;
    _mail.skip_gap(size, *this);
}

void MailReader::finish(bool is_complete, ParserContext &context) {
    _context = &context;
    const EmailSummary::Status reached = _email.status;
    _mail.finish(is_complete, *this);
    _email.status = is_complete ? EmailSummary::Status::parse_done : reached;
    if (_waiting.empty())
        return;
    auto &carrier = context.arena().make<SmtpDetail>(_transaction);
    while (!_waiting.empty())
        close_earliest(carrier);
}

void MailReader::on_head(unsigned depth, const MimeHead &head, bool is_leaf) {
    if (depth == 0) {
        _email.status = EmailSummary::Status::body_started;
        _email.from = head.value(MimeHead::from);
        _email.to = head.value(MimeHead::to);
        _email.cc = head.value(MimeHead::cc);
        _email.subject = head.value(MimeHead::subject);
    }
    const std::string_view type = without_parameters(head.value(MimeHead::type));
    const std::optional<std::string> name = head.filename();
    const bool is_attached =
        name || ascii::same(without_parameters(head.value(MimeHead::disposition)), "attachment");
    if (is_attached && (is_leaf || !ascii::starts_with(type, "multipart/"))) {
        open_attachment(depth, name.value_or(""), type);
    } else if (is_leaf && (type.empty() || ascii::starts_with(type, "text/"))) {
        _text_depth = depth;
        _earlier_urls = {_email.http_urls.texts().size(), _email.https_urls.texts().size()};
    }
}

void MailReader::open_attachment(unsigned depth, const std::string &name, std::string_view type) {
    if (!name.empty() && !_email.attachments.add(name))
        report_full_list();
    if (!_context->files_wanted())
        return;
    FileInfo info;
    info.name = name;
    info.content_type = lower_case(type);
    info.tx_id = _transaction.tx_id;
    info.carrier = &_transaction;
    _files.at(depth) = _context->open_file(info);
}

void MailReader::on_body(unsigned depth, const Chunk &chunk) {
    if (_files.at(depth) != own_stream)
        _context->file_data(_files.at(depth), chunk);
    if (depth != _text_depth)
        return;
    if (chunk.gap != 0)
        add_url(_urls.finish());
    for (std::string_view rest = chunk.bytes.text(); !rest.empty();)
        add_url(_urls.read(rest));
}

void MailReader::on_end(unsigned depth, bool is_complete, bool has_loss) {
    if (std::exchange(_text_depth, std::nullopt))
        add_url(_urls.finish());
    if (_files.at(depth) == own_stream)
        return;
    _waiting.push_back({std::exchange(_files.at(depth), own_stream), {is_complete, 0, has_loss}});
    if (_waiting.size() <= most_waiting_files)
        return;
    auto &sender = _context->arena().make<SmtpDetail>();
    sender.tx_id = _transaction.tx_id;
    sender.helo = _transaction.helo;
    sender.mail_from = _transaction.mail_from;
    close_earliest(sender);
}

void MailReader::close_earliest(SmtpDetail &carrier) {
    WaitingFile &earliest = _waiting.front();
    earliest.end.carrier = &carrier;
    _context->close_file(earliest.file, earliest.end);
    _waiting.pop_front();
}

// As in Suricata's records, the URLs of each part are listed from its last to its first.
void MailReader::add_url(const std::optional<MailUrl> &url) {
    if (!url)
        return;
    TextList &list = url->is_https ? _email.https_urls : _email.http_urls;
    const std::vector<std::string> &known = list.texts();
    if (std::find(known.begin(), known.end(), url->text) != known.end())
        return;
    if (known.size() == most_urls || !list.add(url->text, _earlier_urls.at(url->is_https ? 1 : 0)))
        report_full_list();
}

void MailReader::report_full_list() {
    if (std::exchange(_has_full_list, true))
        return;
    ++_context->budget().counters.oversized;
    _context->report(Anomaly::message_limit);
}

void MailReader::on_limit() {
    ++_context->budget().counters.oversized;
    _context->report_uninspected(Anomaly::message_limit);
}

void MailReader::list_open_files(std::vector<StreamId> &files) const {
    for (const WaitingFile &waiting : _waiting)
        files.push_back(waiting.file);
    for (const StreamId file : _files)
        if (file != own_stream)
            files.push_back(file);
}

size_t MailReader::footprint() const {
    constexpr size_t open_file_size = 2048; // what is kept elsewhere for it, with its digests
    return sizeof(MailReader) + _mail.footprint() + _urls.footprint() +
           (_waiting.size() + 1) * open_file_size;
}

} // namespace weir::proto
