// Messages of DCERPC and Kerberos, for the seeds of their targets and of SMB's.
#pragma once

#include <algorithm>

#include "record_transcript.hh"

namespace weir::fuzz {

inline std::string little(size_t width, uint64_t value) {
    std::string bytes = test::number(width, value);
    std::reverse(bytes.begin(), bytes.end());
    return bytes;
}
inline std::string zeros(size_t count) {
    std::string bytes(count, '\0');
    return bytes;
}

inline std::string rpc_pdu(uint8_t type, uint8_t flags, const std::string &body, size_t auth = 0) {
    return little(2, 5) + little(1, type) + little(1, flags) + little(4, 0x10) +
           little(2, 16 + body.size()) + little(2, auth) + little(4, 1) + body;
}
inline std::string rpc_bind() {
    return rpc_pdu(11, 3, zeros(8) + little(6, 1) + little(2, 1) + std::string(40, 'u'));
}
inline std::string rpc_bind_ack() {
    return rpc_pdu(12, 3, zeros(8) + little(2, 2) + "ab" + little(4, 1) + zeros(24));
}

inline std::string der(uint8_t tag, const std::string &content) {
    return test::number(1, tag) +
           (content.size() < 0x80 ? test::counted(1, content) : "\x82" + test::counted(2, content));
}
/// A sequence whose members have the explicit tags from `first` on.
inline std::string der_members(uint8_t first, const std::vector<std::string> &members) {
    std::string content;
    for (const std::string &member : members)
        content += der(0xA0 | first++, member);
    return der(0x30, content);
}
inline std::string krb5_name() {
    return der_members(1, {der(0x30, der(0x1B, "cifs") + der(0x1B, "host"))});
}
inline std::string krb5_encrypted() {
    return der_members(0, {der(2, "\x17")});
}
inline std::string krb5_ticket() {
    return der(0x61, der_members(1, {der(0x1B, "REALM"), krb5_name(), krb5_encrypted()}));
}

} // namespace weir::fuzz
