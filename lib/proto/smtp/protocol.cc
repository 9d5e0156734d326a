// SMTP in the application layer.
#include "proto/session_parser.hh"
#include "proto/smtp/session.hh"

namespace weir::proto {
namespace {

Probe probe_smtp(const Opening &opening) {
    return probe_numbered_replies(opening, {"EHLO ", "HELO ", "MAIL FROM:", "RCPT TO:"});
}

} // namespace

const Protocol &smtp_protocol() {
    static const Protocol smtp = [] {
        Protocol made{smtp_schema(), probe_smtp, parser_type<SessionParser<SmtpSession>>()};
        made.carries_files = true;
        return made;
    }();
    return smtp;
}

} // namespace weir::proto
