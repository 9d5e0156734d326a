// FTP's commands (RFC 959, 2228, 2389, 2428 and 3659), and the ports that they name.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::proto {

struct FtpVerb {
    enum Role : uint8_t {
        plain,
        secret, ///< its argument is never kept
        site,
        auth,
        port,
        extended_port,
        passive,
        restart,
        size,
        type,
        mode,
        download,
        upload,
        listing,
    };
    /// Which other protocols have it.
    enum Sharing : uint8_t { ftp_only, with_pop3, with_smtp };

    std::string_view name;
    Role role = plain;
    Sharing sharing = ftp_only;

    /// Null if it is unknown. Letter case and Telnet's commands are ignored, as servers do.
    static const FtpVerb *find(std::string_view word);
    bool starts_transfer() const { return role >= download; }
};

/// `h1,h2,h3,h4,p1,p2`, as in PORT and in the reply to PASV.
struct FtpHostPort {
    std::array<uint8_t, 4> address;
    uint16_t port;

    /// The first one anywhere in the text.
    static std::optional<FtpHostPort> find(std::string_view text);
};

/// The port in `|1|192.0.2.1|6275|`, as in EPRT. Its first character is the delimiter.
std::optional<uint16_t> ftp_extended_port(std::string_view text);

} // namespace weir::proto
