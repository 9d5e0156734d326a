#include "proto/ssh/messages.hh"

#include <fmt/format.h>

#include "base/ascii.hh"
#include "weir/byte_reader.hh"

namespace weir::proto {

std::optional<SshBanner> SshBanner::parse(std::string_view line) {
    if (!line.empty() && line.back() == '\r')
        line.remove_suffix(1);
    const size_t dash = line.find_first_not_of("0123456789.");
    if (dash == std::string_view::npos || line[dash] != '-' || !ascii::is_digit(line.front()))
        return std::nullopt;
    SshBanner banner;
    banner.version = ascii::take_until(line, '-');
    banner.software = ascii::take_until(line, ' ');
    banner.comments = line;
    return banner;
}

std::optional<std::string> hassh_text(Bytes kexinit, Direction direction) {
    constexpr size_t cookie_size = 16;
    FieldReader message(kexinit);
    const auto next_list = [&] { return message.counted(4).text(); };
    // The message has a list for each direction, and a fingerprint takes its sender's.
    const auto next_pair = [&] {
        const std::string_view of_client = next_list();
        const std::string_view of_server = next_list();
        return direction == to_server ? of_client : of_server;
    };
    message.bytes(cookie_size);
    const std::string_view key_exchanges = next_list();
    next_list(); // the algorithms of host keys
    const std::string_view ciphers = next_pair();
    const std::string_view macs = next_pair();
    const std::string_view compressions = next_pair();
    if (message.overran())
        return std::nullopt;
    return fmt::format("{};{};{};{}", key_exchanges, ciphers, macs, compressions);
}

} // namespace weir::proto
