// The signature file. docs/detection.md has its syntax.
#pragma once

#include <vector>

#include "apps/assets/asset.hh"
#include "apps/assets/fingerprint.hh"
#include "apps/assets/regex.hh"
#include "weir/flow.hh"

namespace weir::apps::assets {

struct SoftwareSignature {
    Regex regex;
    Labels labels; ///< with `$1` to `$9` for what the regex captures

    /// The labels, filled in from the last match.
    Labels labels_from(const Matcher &matcher) const;
};

struct Signatures {
    static constexpr size_t max_count = 10'000;

    using Software = std::vector<SoftwareSignature>;
    /// By the direction in which the bytes travel.
    std::array<Software, 2> tcp, udp;
    /// In the file's order.
    std::vector<std::pair<FingerprintPattern, Labels>> syn, synack;
    /// Prefixes in lower case, with colons.
    std::vector<std::pair<std::string, Labels>> mac;
};

/// Throws `std::runtime_error`, with the file's name, the line and the reason.
Signatures parse_signatures(std::string_view text, const std::string &file_name);
/// Those of conf/assets.sig.
Signatures default_signatures();

} // namespace weir::apps::assets
