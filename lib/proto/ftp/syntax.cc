#include "proto/ftp/syntax.hh"

#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::proto {
namespace {

// clang-format off
constexpr FtpVerb ftp_verbs[] = {
    {"USER", FtpVerb::plain, FtpVerb::with_pop3}, {"PASS", FtpVerb::secret, FtpVerb::with_pop3},
    {"RETR", FtpVerb::download, FtpVerb::with_pop3}, {"LIST", FtpVerb::listing, FtpVerb::with_pop3},
    {"STAT", FtpVerb::plain, FtpVerb::with_pop3}, {"DELE", FtpVerb::plain, FtpVerb::with_pop3},
    {"MODE", FtpVerb::mode, FtpVerb::with_pop3},

    {"AUTH", FtpVerb::auth, FtpVerb::with_smtp}, {"HELP", FtpVerb::plain, FtpVerb::with_smtp},
    {"MAIL", FtpVerb::plain, FtpVerb::with_smtp}, {"NOOP", FtpVerb::plain, FtpVerb::with_smtp},
    {"QUIT", FtpVerb::plain, FtpVerb::with_smtp},

    {"ACCT", FtpVerb::secret}, {"ADAT", FtpVerb::secret}, {"CONF", FtpVerb::secret},
    {"ENC", FtpVerb::secret}, {"MIC", FtpVerb::secret}, {"SITE", FtpVerb::site},
    {"PORT", FtpVerb::port}, {"EPRT", FtpVerb::extended_port}, {"PASV", FtpVerb::passive},
    {"EPSV", FtpVerb::passive}, {"REST", FtpVerb::restart}, {"SIZE", FtpVerb::size},
    {"TYPE", FtpVerb::type}, {"STOR", FtpVerb::upload}, {"STOU", FtpVerb::upload},
    {"APPE", FtpVerb::upload}, {"NLST", FtpVerb::listing}, {"MLSD", FtpVerb::listing},

    {"ABOR"}, {"ALLO"}, {"CCC"}, {"CDUP"}, {"CHMOD"}, {"CLNT"}, {"CWD"}, {"FEAT"}, {"HOST"},
    {"IDLE"}, {"LANG"}, {"MDTM"}, {"MFMT"}, {"MKD"}, {"MLFL"}, {"MLST"}, {"MRCP"}, {"MRSQ"},
    {"MSAM"}, {"MSND"}, {"MSOM"}, {"OPTS"}, {"PBSZ"}, {"PROT"}, {"PWD"}, {"REIN"}, {"RMD"},
    {"RNFR"}, {"RNTO"}, {"SMNT"}, {"STRU"}, {"SYST"}, {"UMASK"}, {"XCUP"}, {"XCWD"}, {"XMKD"},
    {"XPWD"}, {"XRMD"},
};
// clang-format on

std::string_view take_digits(std::string_view &text) {
    return ascii::take(text,
                       std::find_if_not(text.begin(), text.end(), ascii::is_digit) - text.begin());
}

/// It consumes at least the digits that the text starts with.
std::optional<FtpHostPort> take_host_port(std::string_view &text) {
    std::array<uint8_t, 6> numbers{};
    for (size_t at = 0; at < numbers.size(); ++at) {
        if (at != 0) {
            if (text.substr(0, 1) != ",")
                return std::nullopt;
            text = ascii::trim_front(text.substr(1));
        }
        const std::optional<uint8_t> number = number_in<uint8_t>(take_digits(text));
        if (!number)
            return std::nullopt;
        numbers.at(at) = *number;
        text = ascii::trim_front(text);
    }
    return FtpHostPort{{numbers[0], numbers[1], numbers[2], numbers[3]},
                       static_cast<uint16_t>(numbers[4] << 8 | numbers[5])};
}

} // namespace

const FtpVerb *FtpVerb::find(std::string_view word) {
    constexpr uint8_t first_telnet_command = 240;
    std::string letters;
    for (const char byte : word)
        if (static_cast<uint8_t>(byte) < first_telnet_command)
            letters += byte;
    for (const FtpVerb &verb : ftp_verbs)
        if (ascii::same(verb.name, letters))
            return &verb;
    return nullptr;
}

std::optional<FtpHostPort> FtpHostPort::find(std::string_view text) {
    while (!text.empty()) {
        if (!ascii::is_digit(text.front()))
            text.remove_prefix(1);
        else if (const std::optional<FtpHostPort> found = take_host_port(text))
            return found;
    }
    return std::nullopt;
}

std::optional<uint16_t> ftp_extended_port(std::string_view text) {
    if (text.empty())
        return std::nullopt;
    const char delimiter = ascii::take(text, 1).front();
    ascii::take_until(text, delimiter); // the version of IP
    ascii::take_until(text, delimiter); // the address
    return number_in<uint16_t>(ascii::take_until(text, delimiter));
}

} // namespace weir::proto
