#include "proto/krb5/message.hh"

namespace weir::proto {
namespace {

constexpr int32_t kerberos_version = 5;

bool is_message_tag(uint8_t tag) {
    constexpr unsigned safe = 20, credentials = 22;
    const unsigned type = tag ^ DerElement::application_tag(0);
    return (type >= krb5_type::as_req && type <= krb5_type::ap_rep) ||
           (type >= safe && type <= credentials) || type == krb5_type::error;
}

std::optional<std::string_view> text_of(const DerElement &element) {
    return element ? std::optional(element.content().text()) : std::nullopt;
}

/// The algorithm of an `EncryptedData`.
std::optional<int32_t> encryption_of(const DerElement &encrypted) {
    return encrypted.member(0).integer();
}

bool read_request(const DerElement &request, Krb5Message &message) {
    const DerElement body = request.member(4);
    message.client = Krb5Name(body.member(1));
    message.realm = text_of(body.member(2));
    message.service = Krb5Name(body.member(3));
    return message.realm.has_value();
}

bool read_reply(const DerElement &reply, Krb5Message &message) {
    const std::optional<Krb5Ticket> ticket = Krb5Ticket::parse(reply.member(5));
    if (!ticket)
        return false;
    message.realm = text_of(reply.member(3));
    message.client = Krb5Name(reply.member(4));
    message.service = ticket->service;
    message.ticket_encryption = ticket->encryption;
    message.encryption = encryption_of(reply.member(6));
    return message.encryption.has_value();
}

bool read_error(const DerElement &error, Krb5Message &message) {
    message.error_code = error.member(6).integer();
    message.realm = text_of(error.member(7));
    message.client = Krb5Name(error.member(8));
    message.service = Krb5Name(error.member(10));
    return message.error_code.has_value();
}

} // namespace

std::string Krb5Name::text() const {
    std::string joined;
    for_each_part([&](std::string_view part) { joined.append(part).push_back('/'); });
    if (!joined.empty())
        joined.pop_back();
    return joined;
}

std::optional<Krb5Ticket> Krb5Ticket::parse(const DerElement &ticket) {
    const DerElement members = ticket.first();
    const std::optional<int32_t> encryption = encryption_of(members.member(3));
    if (ticket.tag() != DerElement::application_tag(1) || !encryption)
        return std::nullopt;
    return Krb5Ticket{members.member(1).content().text(), Krb5Name(members.member(2)), *encryption};
}

std::optional<Krb5Ticket> Krb5Ticket::of_ap_request(Bytes message) {
    const DerElement request(message);
    if (request.tag() != DerElement::application_tag(krb5_type::ap_req))
        return std::nullopt;
    return parse(request.first().member(3));
}

bool Krb5Message::may_begin(Bytes start, size_t size) {
    if (start.empty())
        return true;
    if (!is_message_tag(start[0]))
        return false;
    const std::optional<DerElement::Header> header = DerElement::header_of(start);
    if (!header) // its length may not have arrived yet
        return start.size < 2 || (start.size < size && start.size < 2 + (start[1] & 0x7FU));
    return header->size + header->content_size <= size &&
           (start.size == header->size || start[header->size] == DerElement::sequence_tag);
}

std::optional<Krb5Message> Krb5Message::parse(Bytes wire) {
    const DerElement whole(wire);
    if (!is_message_tag(whole.tag()))
        return std::nullopt;
    Krb5Message message;
    message.type = whole.tag() ^ DerElement::application_tag(0);
    const DerElement members = whole.first();
    bool is_sound = members.member(message.is_request() ? 1 : 0).integer() == kerberos_version;
    if (message.is_request())
        is_sound &= read_request(members, message);
    else if (message.is_reply())
        is_sound &= read_reply(members, message);
    else if (message.type == krb5_type::error)
        is_sound &= read_error(members, message);
    return is_sound ? std::optional(message) : std::nullopt;
}

} // namespace weir::proto
