// FTP conversations. The same turns are then played to each data connection that they announce.
// Instruments: lib/proto/ftp/protocol.cc lib/proto/numbered_replies.cc
#include "record_transcript.hh"

namespace weir::fuzz {
namespace {

class FtpTranscript {
  public:
    explicit FtpTranscript(const ParserLimits &limits) : _limits(limits) {}

    template <typename Size>
    void run(const std::vector<test::Turn> &turns, Size &&size, bool is_midstream) {
        constexpr size_t most_transfers = 4;
        RecordTranscript control("ftp", _limits);
        control.run(turns, size, is_midstream);
        text = control.text;
        details = control.details;
        for (size_t at = 0; at < std::min(control.expected.size(), most_transfers); ++at) {
            RecordTranscript data("ftp_data", _limits);
            data.announced = control.expected[at].detail;
            data.run(turns, size, is_midstream);
            text += data.text;
            details += data.details;
        }
    }

    std::string text, details;

  private:
    ParserLimits _limits;
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    return {seed_of({server("220-a\r\n b\r\n220 FTP\r\n"), client("USER a\r\nPASS b\r\nPASV\r\n"),
                     server("331 a\r\n230 b\r\n227 (1,2,3,4,5,6)\r\n"), client("RETR a\r\nNOOP\n"),
                     server("150 a\r\n200 b\r\n226 c\r\n"), client("STOR b\r\n", 4)}),
            seed_of({client("TYPE I\r\nSIZE a\r\nREST 5\r\nEPRT |1|1.2.3.4|5|\r\nRETR a\r\n"),
                     server("220 a\r\n200 b\r\n213 99\r\n350 c\r\n200 d\r\n150 e\r\n")}),
            seed_of({client("PORT 1,2,3,4,5,6\r\nLIST\r\nMODE Z\r\nEPSV\r\nSITE PSWD a\r\n"),
                     server("200 a\r\n550 b\r\n200 c\r\n229 (|||5|)\r\n", 3)}),
            seed_of({server("220 a\r\n"), client("AUTH TLS\r\n"), server("234 b\r\n\x16")})};
}

void run(std::string_view input) {
    run_turns<FtpTranscript>(input);
}

} // namespace weir::fuzz
