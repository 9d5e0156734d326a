// The parts of Kerberos 5 messages (RFC 4120) that are sent in the clear.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/der.hh"

namespace weir::proto {

namespace krb5_type {
enum : uint8_t { as_req = 10, as_rep, tgs_req, tgs_rep, ap_req, ap_rep, error = 30 };
}

/// A principal's name, such as `cifs/files.example.org`. It points into its message.
class Krb5Name {
  public:
    Krb5Name() = default;
    explicit Krb5Name(const DerElement &principal) : _parts(principal.member(1)) {}

    explicit operator bool() const { return static_cast<bool>(_parts); }
    template <typename Visit>
    void for_each_part(Visit &&visit) const {
        for (DerElement part = _parts.first(); part; part = part.next())
            visit(part.content().text());
    }
    /// The parts, with slashes between them.
    std::string text() const;

  private:
    DerElement _parts;
};

/// It points into its message.
struct Krb5Ticket {
    std::string_view realm;
    Krb5Name service;
    int32_t encryption = 0;

    static std::optional<Krb5Ticket> parse(const DerElement &ticket);
    /// The ticket that a client presents to a service.
    static std::optional<Krb5Ticket> of_ap_request(Bytes message);
};

/// A message between a client and a key distribution centre. It points into its bytes.
struct Krb5Message {
    uint8_t type = 0;
    Krb5Name client;
    Krb5Name service;
    std::optional<std::string_view> realm;
    std::optional<int32_t> encryption; ///< of the part of a reply that is for the client
    std::optional<int32_t> ticket_encryption;
    std::optional<int32_t> error_code;

    /// Whether these bytes could begin a message of at most `size` bytes, of any type.
    static bool may_begin(Bytes start, size_t size);
    /// Empty if it is malformed. Messages for services, such as AP-REQ, get only their type.
    static std::optional<Krb5Message> parse(Bytes wire);

    bool is_request() const { return type == krb5_type::as_req || type == krb5_type::tgs_req; }
    bool is_reply() const { return type == krb5_type::as_rep || type == krb5_type::tgs_rep; }
};

} // namespace weir::proto
