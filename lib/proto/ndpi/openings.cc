#include "proto/ndpi/openings.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

using namespace std::string_view_literals;

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view ssh_banner = "SSH-";
constexpr std::string_view tls_handshake = "\x16\x03";
constexpr size_t tls_header_size = 5;

/// Letter case matters here, unlike in `ascii::starts_with`.
bool starts_with(std::string_view text, std::string_view prefix) {
    return text.substr(0, prefix.size()) == prefix;
}

/// Whether `text` starts with `prefix`, or may once it is longer.
bool may_start_with(std::string_view text, std::string_view prefix) {
    return starts_with(text, prefix.substr(0, text.size()));
}

/// Whether the first line is whole, and starts with `version` or has it as its last word.
bool first_line_names(std::string_view text, std::string_view version) {
    const size_t end = text.find('\n');
    if (end == npos)
        return false;
    const std::string_view line = text.substr(0, end);
    return starts_with(line, version) || starts_with(line.substr(line.rfind(' ') + 1), version);
}

size_t head_length(std::string_view text) {
    for (size_t at = text.find('\n'); at != npos; at = text.find('\n', at + 1))
        for (const std::string_view blank : {"\n\r\n"sv, "\n\n"sv})
            if (starts_with(text.substr(at), blank))
                return at + blank.size();
    return 0;
}

bool is_tls_hello(Bytes message) {
    return starts_with(message.text(), tls_handshake) && message.size > tls_header_size &&
           message[2] <= 4 && (message[tls_header_size] == 1 || message[tls_header_size] == 2);
}

/// A standard query or its reply, with one question in the Internet class.
bool is_dns(Bytes message) {
    constexpr size_t header_size = 12;
    constexpr uint16_t opcode = 0x7800;
    constexpr uint8_t max_label = 63;
    constexpr uint8_t netbios_label = 32;
    if (message.size <= header_size || (message.be16(2) & opcode) != 0 || message.be16(4) != 1)
        return false;
    size_t at = header_size;
    while (at < message.size && message[at] != 0 && message[at] <= max_label)
        at += message[at] + 1;
    if (at + 5 > message.size || message[at] != 0 || message.be16(at + 3) != 1)
        return false;
    // NetBIOS borrows the format, for names of one fixed length.
    return message[header_size] != netbios_label || at != header_size + netbios_label + 1;
}

/// A real DNS message has fewer than 256 entries in each section.
bool may_be_dns(Bytes message) {
    return message.size > 12 && (message[4] | message[6] | message[8] | message[10]) == 0;
}

bool may_be_ntp(Bytes message) {
    if (message.size < 8 || message.size % 4 != 0)
        return false;
    const unsigned version = message[0] >> 3 & 7;
    const bool is_control = (message[0] & 7) >= 6;
    constexpr uint8_t max_stratum = 16;
    return version >= 1 && version <= 4 &&
           (is_control ? version >= 2 : message.size >= 48 && message[1] <= max_stratum);
}

struct BerValue {
    uint8_t tag;
    Bytes content;
    Bytes rest; ///< what follows the value
};

/// Nothing unless the value is whole, and has a definite length.
std::optional<BerValue> read_ber(Bytes bytes) {
    constexpr uint8_t long_form = 0x80;
    if (bytes.size < 2 || bytes[1] == long_form || bytes[1] > long_form + 4)
        return std::nullopt;
    const size_t digits = bytes[1] > long_form ? bytes[1] - long_form : 0;
    size_t length = digits == 0 ? bytes[1] : 0;
    for (const uint8_t digit : bytes.after(2).first(digits))
        length = length << 8 | digit;
    const size_t start = 2 + digits;
    if (start + length > bytes.size)
        return std::nullopt;
    return BerValue{bytes[0], bytes.after(start).first(length), bytes.after(start + length)};
}

} // namespace

std::optional<size_t> framed_length(std::string_view bytes) {
    if (bytes.empty())
        return std::nullopt;
    if (may_start_with(bytes, tls_handshake)) {
        if (bytes.size() < tls_header_size)
            return 0;
        const size_t length = tls_header_size + ascii::bytes_of(bytes).be16(3);
        return length <= bytes.size() ? length : 0;
    }
    if (may_start_with(bytes, ssh_banner))
        return bytes.find('\n') + 1;
    for (const std::string_view version : {"HTTP/1."sv, "RTSP/"sv, "SIP/2."sv})
        if (first_line_names(bytes, version))
            return head_length(bytes);
    return std::nullopt;
}

uint16_t usual_port(std::string_view message, bool is_tcp) {
    const Bytes bytes = ascii::bytes_of(message);
    if (!is_tcp)
        return is_dns(bytes) ? port::dns : 0;
    if (is_tls_hello(bytes))
        return port::tls;
    if (starts_with(message, ssh_banner))
        return port::ssh;
    if (first_line_names(message, "HTTP/1."))
        return port::http;
    if (bytes.size > 8 && bytes[0] == 0 && bytes[4] >= 0xfd && message.substr(5, 3) == "SMB")
        return port::smb;
    return bytes.size > 2 && bytes.be16(0) <= bytes.size - 2 && is_dns(bytes.after(2)) ? port::dns
                                                                                       : 0;
}

bool is_ldap(Bytes message) {
    constexpr uint8_t sequence = 0x30, integer = 0x02, controls = 0xa0;
    const std::optional<BerValue> whole = read_ber(message);
    if (!whole || whole->tag != sequence)
        return false;
    const std::optional<BerValue> id = read_ber(whole->content);
    if (!id || id->tag != integer || id->content.empty() || id->content.size > 4)
        return false;
    // An operation has a tag of the application class, constructed or not.
    constexpr uint8_t application_class = 1, last_operation = 25;
    const std::optional<BerValue> operation = read_ber(id->rest);
    return operation && operation->tag >> 6 == application_class &&
           (operation->tag & 0x1f) <= last_operation &&
           (operation->rest.empty() || operation->rest[0] == controls);
}

bool misleads(uint16_t port, std::string_view message, bool is_tcp) {
    switch (port) {
    case port::ftp_data:
    case port::teredo: // the decoder has already unwrapped real Teredo packets
        return true;
    case port::ntp:
        return !may_be_ntp(ascii::bytes_of(message));
    case port::dns:
    case port::mdns:
    case port::llmnr:
        return !may_be_dns(ascii::bytes_of(message).after(is_tcp ? 2 : 0));
    default:
        return false;
    }
}

} // namespace weir::proto
