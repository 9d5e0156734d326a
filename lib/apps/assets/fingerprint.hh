// What a SYN or a SYN-ACK shows of the TCP that sent it.
#pragma once

#include <optional>
#include <string>

#include "weir/packet.hh"

namespace weir::apps::assets {

struct Fingerprint {
    unsigned ttl = 0; ///< as it probably left the host: 32, 64, 128 or 255
    bool df = false;  ///< always, in IPv6
    unsigned window = 0;
    unsigned mss = 0;
    std::optional<unsigned> scale;
    std::string options; ///< their kinds in order, such as `mss,sack,ts,nop,ws`

    explicit Fingerprint(const Packet &packet);

    /// As a signature spells it. The window is a multiple of the MSS where that fits.
    std::string text() const;
};

/// A test of a fingerprint. What is not set matches anything.
class FingerprintPattern {
  public:
    /// Returns false for a name that is not a test. Throws `std::invalid_argument` for a bad value.
    bool set(std::string_view name, std::string_view value);
    bool matches(const Fingerprint &fingerprint) const;

  private:
    std::optional<unsigned> _ttl, _df, _window, _segments, _mss, _scale;
    std::optional<std::string> _options;
};

} // namespace weir::apps::assets
