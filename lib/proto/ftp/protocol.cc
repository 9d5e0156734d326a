// FTP's two kinds of connection in the application layer.
#include "proto/ftp/data_parser.hh"
#include "proto/ftp/session.hh"
#include "proto/session_parser.hh"

namespace weir::proto {
namespace {

Probe probe_ftp(const Opening &opening) {
    return probe_numbered_replies(opening,
                                  {"USER ", "PASS ", "AUTH TLS", "FEAT", "SYST", "CWD ", "TYPE ",
                                   "PORT ", "EPRT ", "PASV", "EPSV", "RETR ", "STOR "});
}

} // namespace

const Protocol &ftp_protocol() {
    static const Protocol ftp{ftp_schema(), probe_ftp, parser_type<SessionParser<FtpSession>>()};
    return ftp;
}

const Protocol &ftp_data_protocol() {
    static const Protocol ftp_data = [] {
        Protocol made{ftp_data_schema(), [](const Opening &) { return Probe::yes; },
                      parser_type<FtpDataParser>()};
        made.carries_files = true;
        made.announced_by = &ftp_protocol();
        made.app_proto = "ftp-data";
        return made;
    }();
    return ftp_data;
}

} // namespace weir::proto
