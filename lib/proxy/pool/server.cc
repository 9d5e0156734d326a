#include "proxy/pool/server.hh"

#include <fmt/format.h>
#include <xxhash.h>

#include "base/ascii.hh"
#include "base/socket_address.hh"
#include "base/text_file.hh"

namespace weir::proxy {

Server::Server(const Endpoint &endpoint, std::string host, bool uses_tls)
    : endpoint(endpoint), name(endpoint_text(endpoint)), host(std::move(host)), uses_tls(uses_tls),
      hash(hash_of(name)) {}

Servers parse_server(std::string_view text, Names names, uint16_t usual_port) try {
    std::string_view address = text;
    std::string scheme;
    if (const size_t end = address.find("://"); end != std::string_view::npos) {
        scheme = lower_case(address.substr(0, end));
        address.remove_prefix(end + 3);
    }
    if (!address.empty() && address.back() == '/')
        address.remove_suffix(1);
    const bool uses_tls = scheme == "https" || scheme == "tls";
    const bool is_known = uses_tls || scheme.empty() || scheme == "http" || scheme == "tcp";
    if (!is_known || address.empty() || address.find_first_of("/@?") != std::string_view::npos)
        throw std::invalid_argument(fmt::format(
            "{:?} is not a server such as 192.0.2.1:8080 or https://app.example.org", text));
    if (address == "http:" || address == "https:")
        throw std::invalid_argument("two slashes start a comment, so put a URL in double quotes");

    if (usual_port == 0)
        usual_port = uses_tls ? 443 : 80;
    Servers servers;
    for (const SocketAddress &found :
         names == Names::resolve
             ? SocketAddress::all(std::string(address), usual_port)
             : std::vector{SocketAddress::numeric(std::string(address), usual_port)}) {
        if (found.port == 0)
            throw std::invalid_argument(fmt::format("{:?} needs a port above 0", text));
        servers.push_back(
            std::make_shared<Server>(endpoint_of(found.address), found.host, uses_tls));
    }
    return servers;
} catch (const std::runtime_error &error) {
    if (names == Names::refuse)
        throw std::invalid_argument("it is not an IP address with a port");
    throw std::invalid_argument(error.what());
}

Servers parse_servers(std::string_view text, uint16_t usual_port) {
    if (const std::optional<std::string> look_alike = find_look_alike(text))
        throw std::invalid_argument(*look_alike);
    Servers servers;
    for (const std::string &word : words_in(text))
        for (std::shared_ptr<Server> &server : parse_server(word, Names::resolve, usual_port))
            servers.push_back(std::move(server));
    return servers;
}

Servers read_servers(const std::string &path) {
    Servers servers;
    for_each_line(read_text_file(path), path, [&](std::string_view line, size_t) {
        for (std::shared_ptr<Server> &server : parse_servers(ascii::take_until(line, '#')))
            servers.push_back(std::move(server));
    });
    if (servers.empty())
        throw std::runtime_error(path + ": it lists no server");
    return servers;
}

uint64_t rendezvous_weight(uint64_t key, uint64_t candidate) {
    return XXH3_64bits_withSeed(&key, sizeof key, candidate);
}

uint64_t hash_of(std::string_view text) {
    return XXH3_64bits(text.data(), text.size());
}

} // namespace weir::proxy
