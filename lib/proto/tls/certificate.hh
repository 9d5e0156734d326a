// What a log says of an X.509 certificate.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::proto {

/// Each part is spelt as Suricata spells it. Nothing is verified.
struct Certificate {
    static std::optional<Certificate> parse(std::string_view der);

    std::string subject, issuer, serial, fingerprint, not_before, not_after;
};

} // namespace weir::proto
