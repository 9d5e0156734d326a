#include "base/socket_address.hh"

#include <fmt/format.h>
#include <netdb.h>

#include <cstring>
#include <stdexcept>

#include "base/text_file.hh"

namespace weir::base {

SocketAddress::SocketAddress(const std::string &text, uint16_t usual_port)
    : SocketAddress(all(text, usual_port).front()) {}

std::vector<SocketAddress> SocketAddress::all(const std::string &text, uint16_t usual_port) {
    return resolve(text, usual_port, 0);
}

SocketAddress SocketAddress::numeric(const std::string &text, uint16_t usual_port) {
    return resolve(text, usual_port, AI_NUMERICHOST).front();
}

std::vector<SocketAddress> SocketAddress::resolve(const std::string &text, uint16_t usual_port,
                                                  int flags) {
    uint16_t port = usual_port;
    std::string_view host = text;
    std::optional<std::string_view> port_text;
    const size_t colon = host.rfind(':');
    if (host.find_first_not_of("0123456789") == std::string_view::npos) {
        port_text = host;
        host = "127.0.0.1";
    } else if (colon != std::string_view::npos &&
               (colon == host.find(':') || host[colon - 1] == ']')) {
        port_text = host.substr(colon + 1);
        host = host.substr(0, colon);
    }
    if (port_text) {
        const auto number = number_in<uint16_t>(*port_text);
        if (!number || host.empty())
            throw std::runtime_error(fmt::format(
                "{0:?} is not an address such as 192.0.2.1:{1} or [::1]:{1}, or a port up to 65535",
                text, usual_port != 0 ? usual_port : 8080));
        port = *number;
    }
    if (host.back() == ']' && skip_prefix(host, "["))
        host.remove_suffix(1);
    SocketAddress one;
    one.host = host;
    one.port = port;
    one.name = host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                        : fmt::format("[{}]:{}", host, port);

    addrinfo hints{};
    hints.ai_flags = flags;
    hints.ai_socktype = SOCK_STREAM; // Without a type, each address is listed once for every type.
    addrinfo *found = nullptr;
    if (const int error =
            getaddrinfo(one.host.c_str(), std::to_string(port).c_str(), &hints, &found))
        throw std::runtime_error(fmt::format("cannot find {}: {}", one.name, gai_strerror(error)));
    std::vector<SocketAddress> addresses;
    for (const addrinfo *entry = found; entry; entry = entry->ai_next) {
        one.size = entry->ai_addrlen;
        std::memcpy(&one.address, entry->ai_addr, one.size);
        addresses.push_back(one);
    }
    freeaddrinfo(found);
    return addresses;
}

} // namespace weir::base
