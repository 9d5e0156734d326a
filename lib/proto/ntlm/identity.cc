#include "proto/ntlm/identity.hh"

#include <fmt/core.h>

#include "base/struct_view.hh"
#include "base/utf16.hh"

namespace weir::proto {

std::optional<NtlmIdentity> NtlmIdentity::parse(Bytes message) {
    constexpr std::string_view opening("NTLMSSP\0\3\0\0\0", 12);
    // Each of these is a length, a capacity and an offset.
    constexpr size_t domain_at = 28, user_at = 36, host_at = 44, descriptor_size = 8;
    constexpr size_t flags_at = 60, version_at = 64, version_size = 8;
    constexpr uint32_t unicode_flag = 0x1, version_flag = 0x2000000;
    if (message.first(opening.size()).text() != opening)
        return std::nullopt;

    // Old clients leave out the last fields, so a field exists only if the payload begins after it.
    StructView view(message);
    size_t payload_at = message.size;
    for (size_t at = opening.size(); at < flags_at && at + descriptor_size <= payload_at;
         at += descriptor_size)
        if (view.u16(at) != 0)
            payload_at = std::min<size_t>(payload_at, view.u32(at + 4));
    const uint32_t flags = payload_at >= version_at ? view.u32(flags_at) : 0;

    const auto name = [&](size_t at) {
        const Bytes bytes = view.bytes(view.u32(at + 4), view.u16(at));
        const bool is_wide =
            (flags & unicode_flag) != 0 || bytes.text().find('\0') != std::string_view::npos;
        return is_wide ? utf8_of_utf16(bytes) : std::string(bytes.text());
    };
    NtlmIdentity identity{name(domain_at), name(user_at), name(host_at), {}};
    if ((flags & version_flag) != 0 && payload_at >= version_at + version_size)
        identity.version =
            fmt::format("{}.{} build {} rev {}", view.u8(version_at), view.u8(version_at + 1),
                        view.u16(version_at + 2), view.u8(version_at + 7));
    return view.overran() ? std::nullopt : std::optional(std::move(identity));
}

} // namespace weir::proto
