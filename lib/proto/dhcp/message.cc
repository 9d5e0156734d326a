#include "proto/dhcp/message.hh"

#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

/// Calls `visit(code, value)` for each option in one field. Returns false if one is truncated.
template <typename Visit>
bool read_dhcp_options(Bytes field, Visit &&visit) {
    constexpr uint8_t pad = 0;
    constexpr uint8_t end = 255;
    for (FieldReader reader(field); !reader.done();) {
        const auto code = static_cast<uint8_t>(reader.number(1));
        if (code == end)
            break;
        if (code == pad)
            continue;
        const Bytes value = reader.counted(1);
        if (reader.overran())
            return false;
        visit(code, value);
    }
    return true;
}

} // namespace

template <typename Visit>
bool DhcpMessage::for_each_option(Visit &&visit) const {
    constexpr uint8_t overload_option = 52;
    if (!has_cookie())
        return true;
    unsigned overload = 0;
    bool is_whole = read_dhcp_options(_wire.after(header_size), [&](uint8_t code, Bytes value) {
        if (code == overload_option && !value.empty())
            overload = value[0];
        visit(code, value);
    });
    const Bytes file = _wire.after(108).first(128);
    const Bytes server_name = _wire.after(44).first(64);
    if ((overload & 1) != 0)
        is_whole &= read_dhcp_options(file, visit);
    if ((overload & 2) != 0)
        is_whole &= read_dhcp_options(server_name, visit);
    return is_whole;
}

std::optional<std::string> DhcpMessage::option(uint8_t code) const {
    std::optional<std::string> joined;
    for_each_option([&](uint8_t found, Bytes value) {
        if (found == code)
            (joined ? *joined : joined.emplace()) += value.text();
    });
    return joined;
}

bool DhcpMessage::has_truncated_option() const {
    return !for_each_option([](uint8_t, Bytes) {});
}

} // namespace weir::proto
