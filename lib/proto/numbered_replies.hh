// What FTP and SMTP have in common. The server speaks first, and each reply has three digits.
#pragma once

#include <initializer_list>

#include "weir/protocol.hh"

namespace weir::proto {

struct ReplyLine {
    unsigned code;
    bool is_last; ///< no hyphen follows the code
    std::string_view text;

    /// Empty if the line does not start with a code.
    static std::optional<ReplyLine> parse(std::string_view line);

    /// Whether it is a greeting that has the word `protocol` and lacks `other`, both in lower case.
    /// A host's name at its start does not count, since `ftp.example.org` may well take mail.
    bool greets_as(std::string_view protocol, std::string_view other) const;
};

/// The probe of such a protocol. `commands` are how a client may begin if no reply has been seen.
Probe probe_numbered_replies(const Opening &opening,
                             std::initializer_list<std::string_view> commands);

/// Finishes the parser. The bytes of this direction are TLS from `offset` on, and so are the next
/// ones of the other direction.
void hand_over_to_tls(Direction direction, uint64_t offset, ParserContext &context);

/// A parser that has picked a connection up gives it this many lines to show its protocol.
constexpr unsigned most_stray_lines = 16;
/// The first byte of a TLS handshake.
constexpr char tls_handshake_byte = 22;

} // namespace weir::proto
