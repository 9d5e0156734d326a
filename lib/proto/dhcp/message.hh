// A message of DHCP or BOOTP (RFC 2131 and 2132).
#pragma once

#include <optional>
#include <string>

#include "weir/bytes.hh"

namespace weir::proto {

/// A view of a datagram's payload, which has at least `header_size` bytes.
class DhcpMessage {
  public:
    static constexpr size_t header_size = 240; ///< with the magic cookie

    enum AddressField : uint8_t { client = 12, assigned = 16, next_server = 20, relay = 24 };

    explicit DhcpMessage(Bytes wire) : _wire(wire) {}

    static bool has_header(Bytes wire) {
        return wire.size >= header_size && (wire[0] == request_code || wire[0] == reply_code);
    }
    /// Without it, the message is one of BOOTP and has no options.
    bool has_cookie() const { return _wire.be32(cookie_at) == cookie; }
    bool is_reply() const { return _wire[0] == reply_code; }
    uint32_t id() const { return _wire.be32(4); }
    Bytes address(AddressField field) const { return _wire.after(field).first(4); }
    Bytes hardware_address() const { return _wire.after(28).first(16).first(_wire[2]); }

    /// The values of all options with this code, joined (RFC 3396). The `file` and `sname` fields
    /// count too, if the message says that they hold options.
    std::optional<std::string> option(uint8_t code) const;
    /// Whether an option runs beyond the field that holds it.
    bool has_truncated_option() const;

  private:
    static constexpr uint8_t request_code = 1;
    static constexpr uint8_t reply_code = 2;
    static constexpr size_t cookie_at = 236;
    static constexpr uint32_t cookie = 0x63825363;

    template <typename Visit>
    bool for_each_option(Visit &&visit) const;

    Bytes _wire;
};

} // namespace weir::proto
