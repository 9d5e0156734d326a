// What logs and rules read of an X.509 certificate.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/bytes.hh"

namespace weir::proto {

/// Each part is spelt as Suricata spells it. Nothing is verified.
struct Certificate {
    static std::optional<Certificate> parse(Bytes der);
    size_t footprint() const;

    std::string subject, issuer, serial, fingerprint, not_before, not_after;
    /// `not_before` and `not_after` in seconds since 1970. Empty if the date is malformed.
    std::optional<int64_t> valid_from, valid_until;
};

/// Certificates in DER, which borrow their bytes.
using CertificateChain = std::vector<Bytes>;

/// Those in the body of a Certificate message, up to the first that is empty or cut short.
CertificateChain certificates_in(Bytes message);

} // namespace weir::proto
