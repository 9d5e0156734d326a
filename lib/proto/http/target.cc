#include "proto/http/target.hh"

#include "base/ascii.hh"

namespace weir::proto {

RequestTarget RequestTarget::parse(std::string_view target, bool is_connect) {
    RequestTarget parts;
    const size_t colon = target.find_first_of(":/?#");
    const bool is_absolute = colon != std::string_view::npos && target.substr(colon, 3) == "://";
    if (is_absolute) {
        parts.scheme = ascii::take(target, colon);
        target.remove_prefix(3);
    }
    if (is_absolute || is_connect) {
        parts.authority = ascii::take(target, target.find_first_of("/?#"));
        parts.authority.remove_prefix(parts.authority.rfind('@') + 1);
    }
    parts.resource = target;
    if (const size_t mark = target.find('#'); mark != std::string_view::npos) {
        parts.fragment = target.substr(mark + 1);
        target = target.substr(0, mark);
    }
    if (const size_t mark = target.find('?'); mark != std::string_view::npos) {
        parts.query = target.substr(mark + 1);
        target = target.substr(0, mark);
    }
    parts.path = target;
    return parts;
}

HostAndPort HostAndPort::parse(std::string_view authority) {
    const size_t address_end = authority.substr(0, 1) == "[" ? authority.find(']') : 0;
    const std::string_view host = ascii::take(authority, authority.find(':', address_end));
    ascii::take(authority, 1);
    return {ascii::trim(host), ascii::trim(authority)};
}

} // namespace weir::proto
