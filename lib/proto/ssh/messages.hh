// The two messages of SSH that describe an end: its banner, and its KEXINIT (RFC 4253).
#pragma once

#include <optional>
#include <string>

#include "weir/event.hh"

namespace weir::proto {

/// `SSH-VERSION-SOFTWARE COMMENTS`
struct SshBanner {
    static constexpr std::string_view prefix = "SSH-";

    /// `line` is what follows the prefix, without the line feed. Empty if it is malformed.
    static std::optional<SshBanner> parse(std::string_view line);
    /// Version 1.99 is a server that speaks both versions.
    bool is_version_1() const { return version.compare(0, 2, "1.") == 0 && version != "1.99"; }

    std::string version, software, comments;
};

/// The text that HASSH or HASSHServer is the MD5 of. `kexinit` is what follows the message's type.
/// Empty if it is malformed.
std::optional<std::string> hassh_text(Bytes kexinit, Direction direction);

} // namespace weir::proto
