// Who logs in with NTLM (MS-NLMP). Challenges, responses and keys are never read.
#pragma once

#include <optional>
#include <string>

#include "weir/bytes.hh"

namespace weir::proto {

/// The names are in UTF-8, unless the client uses a code page.
struct NtlmIdentity {
    std::string domain;
    std::string user;
    std::string host;
    std::string version; ///< as in `10.0 build 19041 rev 15`; empty if the client gives none

    /// Empty unless the bytes begin with an AUTHENTICATE message.
    static std::optional<NtlmIdentity> parse(Bytes message);
};

} // namespace weir::proto
