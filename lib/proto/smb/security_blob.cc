#include "proto/smb/security_blob.hh"

#include "proto/krb5/message.hh"

namespace weir::proto {
namespace {

/// What follows the mechanism's OID in an initial token (RFC 2743), or else the token itself.
Bytes inside_initial_token(Bytes token) {
    const DerElement whole(token);
    const bool is_initial =
        whole.tag() == DerElement::application_tag(0) && whole.first().tag() == DerElement::oid_tag;
    return is_initial ? whole.first().rest() : token;
}

/// The mechanism's token in either kind of SPNEGO message (RFC 4178), or else the token itself.
Bytes inside_spnego(Bytes token) {
    const DerElement choice(inside_initial_token(token));
    const bool is_spnego =
        choice.tag() == DerElement::context_tag(0) || choice.tag() == DerElement::context_tag(1);
    return is_spnego ? choice.first().member(2).content() : token;
}

} // namespace

void read_security_blob(Bytes blob, SmbTransaction &transaction) {
    constexpr std::string_view ap_request_id("\1\0", 2);
    Bytes token = inside_initial_token(inside_spnego(blob));
    if (token.first(ap_request_id.size()).text() == ap_request_id)
        token = token.after(ap_request_id.size());
    if (const std::optional<Krb5Ticket> ticket = Krb5Ticket::of_ap_request(token)) {
        transaction.kerberos_realm = ticket->realm;
        ticket->service.for_each_part(
            [&](std::string_view part) { transaction.kerberos_service.emplace_back(part); });
        return;
    }
    // Servers accept some wrappings that are not DER.
    if (token.empty())
        token = blob;
    transaction.ntlm = NtlmIdentity::parse(token.after(token.text().find("NTLMSSP")));
}

} // namespace weir::proto
