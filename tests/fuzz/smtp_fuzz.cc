// SMTP conversations, and the mail in them.
// Instruments: lib/proto/smtp/protocol.cc lib/proto/mime/entity.cc
#include "record_transcript.hh"

namespace weir::fuzz {
namespace {

struct SmtpTranscript final : RecordTranscript {
    explicit SmtpTranscript(const ParserLimits &limits) : RecordTranscript("smtp", limits) {}
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const std::string envelope = "EHLO a\r\nMAIL FROM:<\"b c\">\r\nRCPT TO: <d>\r\n";
    const std::string head = "To: \"a,\\\"\", b\r\nSubject: =?iso-8859-1?q?=E9?= =?x?b?YQ==?=\r\n"
                             "Content-Type: multipart/digest;\r\n boundary=b\r\n\r\n";
    const std::string parts =
        "--b\r\n\r\n\r\nhttp://u:p@1.2.3.4/a.exe https://[::1]/\r\n..\r\n"
        "--b\r\nContent-Type: a/b; name*0*=utf-8''%41; name*1=b\r\n"
        "Content-Transfer-Encoding: base64\r\n\r\naGVs\r\nbG8=\r\n"
        "--b\nContent-Disposition: attachment\nContent-Type: message/rfc822\n"
        "Content-Transfer-Encoding: quoted-printable\n\na=3Db= \r\nc=x\r\n--b--\r\n";
    return {seed_of({server("220 x ESMTP\r\n"), client(envelope + "DATA\r\n"),
                     server("250-a\r\n250 b\r\n250 c\r\n250 d\r\n354 e\r\n"),
                     client(head + parts + ".\r\nQUIT\r\n")}),
            seed_of({client(envelope + "DATA\r\n" + head), client(parts, 9), client(".\n", 3)}),
            seed_of({client(envelope + fmt::format("BDAT {}\r\n", head.size()) + head),
                     client("BDAT 300 LAST\r\n" + parts), client("RSET\r\n", 99)}),
            seed_of({server("220 x\r\n"), client("AUTH LOGIN\r\n"), server("334 a\r\n"),
                     client("b\r\nSTARTTLS\r\n"), server("235 c\r\n220 d\r\n\x16")})};
}

void run(std::string_view input) {
    run_turns<SmtpTranscript>(input);
}

} // namespace weir::fuzz
