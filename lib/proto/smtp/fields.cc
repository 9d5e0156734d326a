// The names are those of Suricata's `smtp` and `email` objects.
#include "proto/smtp/fields.hh"

#include "base/ascii.hh"
#include "proto/mime/encoded_words.hh"
#include "proto/smtp/urls.hh"

namespace weir::proto {
namespace {

/// Splits a header at the commas that are outside quotes.
std::vector<std::string_view> addresses_in(std::string_view header) {
    std::vector<std::string_view> addresses;
    while (!header.empty()) {
        size_t size = 0;
        for (bool is_quoted = false; size < header.size() && (is_quoted || header[size] != ',');
             ++size) {
            is_quoted ^= header[size] == '"';
            size += is_quoted && header[size] == '\\';
        }
        if (const auto address = ascii::trim(ascii::take(header, size)); !address.empty())
            addresses.push_back(address);
        ascii::take(header, 1);
    }
    return addresses;
}

std::vector<std::string_view> urls_of(const EmailSummary &email) {
    std::vector<std::string_view> urls;
    for (const TextList *list : {&email.http_urls, &email.https_urls})
        urls.insert(urls.end(), list->texts().begin(), list->texts().end());
    return urls;
}

std::string_view status_of_email(const EmailSummary &email) {
    static constexpr std::string_view names[] = {"HEADER_READY", "HEADER_STARTED", "BODY_STARTED",
                                                 "PARSE_DONE"};
    return names[static_cast<size_t>(email.status)];
}

template <typename Get>
FieldSpec email_field(std::string_view name, std::string_view meaning, Get get) {
    return field<SmtpDetail>(name, meaning, [get](const SmtpDetail &smtp) {
        return smtp.email ? std::optional(std::invoke(get, *smtp.email)) : std::nullopt;
    });
}

template <typename Get>
FieldSpec email_list(std::string_view name, std::string_view meaning, Get get) {
    return structured_field<SmtpDetail>(name, meaning,
                                        [get](const SmtpDetail &smtp, FieldValue &out) {
                                            if (smtp.email)
                                                out.texts(get(*smtp.email));
                                        });
}

FieldSpec url_flag(std::string_view name, std::string_view meaning,
                   bool (*test)(std::string_view)) {
    const auto get = [test](const SmtpDetail &smtp) -> std::optional<bool> {
        const auto urls = smtp.email ? urls_of(*smtp.email) : std::vector<std::string_view>();
        if (urls.empty())
            return std::nullopt;
        return std::any_of(urls.begin(), urls.end(), test);
    };
    return field<SmtpDetail>(name, meaning, get).logged_if_empty();
}

std::vector<FieldSpec> smtp_fields() {
    using namespace smtp_event;
    return {
        field<SmtpDetail>("helo", "The name in the client's first HELO or EHLO.", &SmtpDetail::helo)
            .in_flow_record()
            .as_buffer({{"smtp.helo"}, {helo, mail_from, envelope}}),
        field<SmtpDetail>("mail_from", "The sender in MAIL FROM, with its angle brackets.",
                          &SmtpDetail::mail_from)
            .as_buffer({{"smtp.mail_from"}, {mail_from, envelope}}),
        structured_field<SmtpDetail>(
            "rcpt_to", "The recipient in each RCPT TO.",
            [](const SmtpDetail &smtp, FieldValue &out) { out.texts(smtp.rcpt_to.texts()); })
            .as_buffer({{"smtp.rcpt_to"}, {envelope}}),
        email_field("status",
                    "`PARSE_DONE` for a mail that was read to its end. Otherwise `HEADER_READY`, "
                    "`HEADER_STARTED` or `BODY_STARTED` says how far it came.",
                    status_of_email)
            .logged_beside("email.status"),
        email_field("from", "The mail's `From` header, as it was sent.", &EmailSummary::from)
            .logged_beside("email.from"),
        email_list("to", "The addresses in the mail's `To` header.",
                   [](const EmailSummary &email) { return addresses_in(email.to); })
            .logged_beside("email.to"),
        email_list("cc", "The addresses in the mail's `Cc` header.",
                   [](const EmailSummary &email) { return addresses_in(email.cc); })
            .logged_beside("email.cc"),
        email_field("subject", "The mail's `Subject` header, decoded.",
                    [](const EmailSummary &email) { return decode_words(email.subject); })
            .not_logged(),
        url_flag("has_ipv6_url", "Whether the host of a URL is an IPv6 address.", is_ipv6_url)
            .logged_beside("email.has_ipv6_url"),
        url_flag("has_ipv4_url", "Whether the host of a URL is an IPv4 address.", is_ipv4_url)
            .logged_beside("email.has_ipv4_url"),
        url_flag("has_exe_url", "Whether a URL ends like the name of a program or a script.",
                 is_executable_url)
            .logged_beside("email.has_exe_url"),
        email_list("attachment", "The name of each attachment.",
                   [](const EmailSummary &email) { return email.attachments.texts(); })
            .logged_beside("email.attachment"),
        email_list(
            "url",
            "The `http` URLs in the mail's text, and then the `https` ones, in lower case and "
            "without their schemes.",
            urls_of)
            .logged_beside("email.url"),
    };
}

} // namespace

bool TextList::add(std::string_view text, size_t place) {
    const size_t size = sizeof(std::string) + text.size();
    if (_size + size > largest)
        return false;
    _size += size;
    _texts.emplace(_texts.begin() + static_cast<ptrdiff_t>(std::min(place, _texts.size())), text);
    return true;
}

size_t SmtpDetail::footprint() const {
    size_t size = rcpt_to.footprint() + (helo ? helo->capacity() : 0) +
                  (mail_from ? mail_from->capacity() : 0);
    if (email)
        size += email->from.capacity() + email->to.capacity() + email->cc.capacity() +
                email->subject.capacity() + email->attachments.footprint() +
                email->http_urls.footprint() + email->https_urls.footprint();
    return size;
}

Schema smtp_schema() {
    return {"smtp",
            "SMTP and the mail that it carries, on any port. See [Mail and FTP](mail-ftp.md#smtp).",
            {{"helo", "The client has sent HELO or EHLO.", EventSpec::message, true, to_server},
             {"mail_from", "The client has named a sender.", EventSpec::message, true, to_server},
             {"envelope",
              "The recipients are complete, because the mail begins or the transaction is over.",
              EventSpec::message, true, to_server},
             {"transaction", "A transaction is over: at the end of its mail, at RSET, at a second "
                             "MAIL, when TLS begins, or when the client closes."}},
            smtp_fields(),
            smtp_event::transaction};
}

} // namespace weir::proto
