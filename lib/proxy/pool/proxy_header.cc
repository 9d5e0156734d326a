#include "proxy/pool/proxy_header.hh"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proxy/core/endpoint.hh"
#include "weir/byte_reader.hh"

namespace weir::proxy {
namespace {

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature{"\r\n\r\n\0\r\nQUIT\n", 12};
constexpr size_t max_text_size = 107;
constexpr size_t binary_start_size = 16;
constexpr uint8_t local_command = 0x20;
constexpr uint8_t proxy_command = 0x21;
constexpr uint8_t tcp_over_ipv4 = 0x11;
constexpr uint8_t tcp_over_ipv6 = 0x21;

void require(bool is_valid) {
    if (!is_valid)
        throw std::invalid_argument("it sent no valid header of the PROXY protocol");
}

/// Takes an address as the header gives it, so that one which is mapped into IPv6 becomes IPv4.
Endpoint unmapped(const Endpoint &endpoint) {
    sockaddr_storage address;
    write_endpoint(endpoint, address);
    return endpoint_of(address);
}

void read_text(std::string_view line, Client &client) {
    line.remove_prefix(text_signature.size());
    const std::string_view family = ascii::take_until(line, ' ');
    if (family == "UNKNOWN")
        return;
    require(family == "TCP4" || family == "TCP6");
    Endpoint ends[2];
    for (Endpoint &end : ends) {
        end.ip_version = family == "TCP4" ? 4 : 6;
        require(inet_pton(end.ip_version == 4 ? AF_INET : AF_INET6,
                          std::string(ascii::take_until(line, ' ')).c_str(),
                          end.address.data()) == 1);
    }
    for (Endpoint &end : ends) {
        const auto port = number_in<uint16_t>(ascii::take_until(line, ' '));
        require(port.has_value());
        end.port = *port;
    }
    require(line.empty());
    client.peer = unmapped(ends[0]);
    client.local = unmapped(ends[1]);
}

void read_binary(Bytes header, Client &client) {
    FieldReader fields(header.after(binary_signature.size()));
    const uint32_t command = fields.number(1);
    const uint32_t family = fields.number(1);
    fields.number(2);
    require(command == local_command || command == proxy_command);
    if (command == local_command || (family != tcp_over_ipv4 && family != tcp_over_ipv6))
        return;
    Endpoint ends[2];
    for (Endpoint &end : ends) {
        end.ip_version = family == tcp_over_ipv4 ? 4 : 6;
        const Bytes address = fields.bytes(end.address_bytes().size);
        std::copy(address.begin(), address.end(), end.address.begin());
    }
    for (Endpoint &end : ends)
        end.port = fields.number(2);
    require(!fields.overran());
    client.peer = unmapped(ends[0]);
    client.local = unmapped(ends[1]);
}

} // namespace

std::string proxy_header(const Client &client, unsigned version) {
    const auto [peer, local] = in_one_family(client.peer, client.local);
    if (version == 1)
        return client.is_internal
                   ? "PROXY UNKNOWN\r\n"
                   : fmt::format("PROXY TCP{} {} {} {} {}\r\n", peer.ip_version,
                                 address_text(peer.address_bytes()),
                                 address_text(local.address_bytes()), peer.port, local.port);
    std::string header(binary_signature);
    const auto add_pair = [&](uint8_t high, uint8_t low) {
        header += {static_cast<char>(high), static_cast<char>(low)};
    };
    if (client.is_internal) {
        add_pair(local_command, 0);
        add_pair(0, 0);
        return header;
    }
    add_pair(proxy_command, peer.ip_version == 4 ? tcp_over_ipv4 : tcp_over_ipv6);
    add_pair(0, 2 * peer.address_bytes().size + 4);
    header += peer.address_bytes().text();
    header += local.address_bytes().text();
    add_pair(peer.port >> 8, peer.port);
    add_pair(local.port >> 8, local.port);
    return header;
}

bool read_proxy_header(Slices &input, Client &client) {
    const std::string start = input.text(max_text_size);
    const auto may_be = [&](std::string_view signature) {
        return start.compare(0, signature.size(), signature.substr(0, start.size())) == 0;
    };
    size_t size = 0;
    if (may_be(text_signature)) {
        const size_t end = start.find("\r\n");
        if (end == std::string::npos) {
            require(start.size() < max_text_size);
            return false;
        }
        read_text(std::string_view(start).substr(0, end), client);
        size = end + 2;
    } else {
        require(may_be(binary_signature));
        if (start.size() < binary_start_size)
            return false;
        size = binary_start_size + ascii::bytes_of(start).be16(binary_start_size - 2);
        if (input.size() < size)
            return false;
        read_binary(ascii::bytes_of(start).first(size), client);
    }
    input.drop(size);
    return true;
}

} // namespace weir::proxy
