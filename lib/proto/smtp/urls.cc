#include "proto/smtp/urls.hh"

#include <utility>

#include "base/ascii.hh"
#include "base/ip_address.hh"

namespace weir::proto {
namespace {

constexpr std::string_view http_scheme = "http://";

std::string_view authority_of_url(std::string_view url) {
    return url.substr(0, url.find_first_of("/?#"));
}

std::string_view host_and_port_of(std::string_view url) {
    const std::string_view authority = authority_of_url(url);
    return authority.substr(authority.rfind('@') + 1);
}

} // namespace

std::optional<MailUrl> UrlFinder::read(std::string_view &text) {
    while (!text.empty()) {
        const char byte = ascii::to_lower(ascii::take(text, 1).front());
        if (_matched < http_scheme.size()) {
            read_scheme_byte(byte);
            continue;
        }
        const bool ends_url = static_cast<uint8_t>(byte) <= ' ' || byte == '"' || byte == '\'' ||
                              byte == '<' || byte == '>' || (byte == ']' && _url[0] != '[');
        if (ends_url)
            return finish();
        if (_url.size() < longest_url)
            _url += byte;
    }
    return std::nullopt;
}

void UrlFinder::read_scheme_byte(char byte) {
    if (byte == 'h')
        _is_https = false;
    if (byte == http_scheme[_matched])
        ++_matched;
    else if (byte == 's' && http_scheme[_matched] == ':' && !_is_https)
        _is_https = true;
    else
        _matched = byte == 'h' ? 1 : 0;
}

std::optional<MailUrl> UrlFinder::finish() {
    _matched = 0;
    if (_url.empty())
        return std::nullopt;
    const size_t at_sign = authority_of_url(_url).rfind('@');
    if (const size_t colon = _url.find(':'); at_sign != std::string::npos && colon < at_sign)
        _url.erase(colon, at_sign - colon);
    return MailUrl{std::exchange(_url, {}), _is_https};
}

bool is_ipv4_url(std::string_view url) {
    std::string_view host = host_and_port_of(url);
    return parse_ip_address(ascii::take_until(host, ':')).has_value();
}

bool is_ipv6_url(std::string_view url) {
    std::string_view host = host_and_port_of(url);
    return ascii::take(host, 1) == "[" && parse_ip_address(ascii::take_until(host, ']'));
}

bool is_executable_url(std::string_view url) {
    static constexpr std::string_view endings[] = {"bat", "bin", "cmd", "elf", "exe", "hta", "jar",
                                                   "js",  "ps",  "ps1", "run", "sh",  "vbs"};
    url.remove_prefix(authority_of_url(url).size());
    const std::string_view path = url.substr(0, url.find_first_of("?#"));
    return std::count(std::begin(endings), std::end(endings), path.substr(path.rfind('.') + 1)) !=
           0;
}

} // namespace weir::proto
