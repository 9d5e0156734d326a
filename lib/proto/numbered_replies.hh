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

constexpr unsigned most_stray_lines = 16;

/// Counts the lines that come before any reply and do not show the protocol.
class StrayLines {
  public:
    /// Whether this one shows that the protocol is another. If the start of the connection was seen,
    /// only the server's first line can, or a client could escape the parser by sending junk first.
    bool rules_out(Direction direction, bool has_missed_start) {
        return has_missed_start ? ++_count > most_stray_lines : direction == to_client;
    }

  private:
    unsigned _count = 0;
};

/// The first byte of a TLS handshake.
constexpr char tls_handshake_byte = 22;

} // namespace weir::proto
