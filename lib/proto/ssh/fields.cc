#include "proto/ssh/fields.hh"

#include <stdexcept>

#include "base/md5.hh"
#include "proto/rule_argument.hh"

namespace weir::proto {
namespace {

FieldSpec banner_field(Direction end, std::string SshBanner::*part, std::string_view name,
                       std::string_view meaning) {
    const auto get = [end, part](const SshDetail &ssh) {
        const std::optional<SshBanner> &banner = ssh.ends[end].banner;
        return banner ? std::optional<std::string_view>((*banner).*part) : std::nullopt;
    };
    return field<SshDetail>(name, meaning, get).in_flow_record();
}

FieldSpec hassh_field(Direction end, std::string_view name, std::string_view meaning) {
    const auto get = [end](const SshDetail &ssh) {
        const std::optional<std::string> &text = ssh.ends[end].hassh_text;
        return text ? std::optional(md5_hex(*text)) : std::nullopt;
    };
    return field<SshDetail>(name, meaning, get).in_flow_record();
}

FieldSpec hassh_text_field(Direction end, std::string_view name, std::string_view meaning) {
    return field<SshDetail>(name, meaning,
                            [end](const SshDetail &ssh) { return ssh.ends[end].hassh_text; });
}

constexpr EventNumbers ssh_messages = {ssh_event::client_banner, ssh_event::server_banner,
                                       ssh_event::client_kexinit, ssh_event::server_kexinit};

std::optional<std::string_view> of_senders_banner(const Transaction &transaction,
                                                  std::string SshBanner::*part) {
    const auto &ssh = static_cast<const SshDetail &>(transaction);
    const std::optional<SshBanner> &banner = ssh.ends[ssh.sender].banner;
    return banner ? std::optional<std::string_view>((*banner).*part) : std::nullopt;
}

FieldSpec banner_buffer(std::string SshBanner::*part, std::string_view name,
                        std::string_view meaning, std::vector<std::string_view> keywords) {
    const auto get = [part](const SshDetail &ssh) { return of_senders_banner(ssh, part); };
    return field<SshDetail>(name, meaning, get)
        .not_logged()
        .as_buffer({std::move(keywords), ssh_messages});
}

TransactionTest banner_part_is(std::string SshBanner::*part, std::string_view argument) {
    return [part, wanted = std::string(unquoted_argument(argument))](const Transaction &ssh) {
        return of_senders_banner(ssh, part) == wanted;
    };
}

TransactionTest parse_protoversion(std::string_view argument, Dialect) {
    const std::string_view wanted = unquoted_argument(argument);
    if (wanted == "2_compat")
        return [](const Transaction &ssh) {
            const std::string_view version =
                of_senders_banner(ssh, &SshBanner::version).value_or("");
            return ascii::starts_with(version, "2") || ascii::starts_with(version, "1.99");
        };
    if (wanted.find_first_not_of("0123456789.-") != std::string_view::npos)
        throw std::invalid_argument("needs a version such as 2.0, or 2_compat");
    return banner_part_is(&SshBanner::version, argument);
}

std::vector<TestSpec> ssh_tests() {
    return {{{{"ssh.protoversion"}, ssh_messages},
             "The sender's banner has exactly this version. `2_compat` stands for 1.99 and for any "
             "that starts with 2.",
             "2_compat",
             parse_protoversion},
            {{{"ssh.softwareversion"}, ssh_messages},
             "The sender's banner names exactly this program.",
             "\"OpenSSH_9.2p1\"",
             [](std::string_view argument, Dialect) {
                 return banner_part_is(&SshBanner::software, argument);
             }}};
}

std::vector<FieldSpec> ssh_fields() {
    return {
        banner_field(to_server, &SshBanner::version, "client_version",
                     "The version of SSH in the client's banner, such as `2.0`.")
            .logged_as("client.proto_version"),
        banner_field(to_server, &SshBanner::software, "client_software",
                     "The client's program, such as `OpenSSH_9.2p1`.")
            .logged_as("client.software_version"),
        banner_field(to_server, &SshBanner::comments, "client_comments",
                     "What follows the first space in the client's banner.")
            .not_logged(),
        hassh_field(to_server, "hassh", "The HASSH fingerprint of the client.")
            .logged_as("client.hassh.hash")
            .as_buffer({{"ssh.hassh", "ssh-hassh"}, {ssh_event::client_kexinit}}),
        hassh_text_field(to_server, "hassh_string", "The text that `hassh` is the hash of.")
            .logged_as("client.hassh.string")
            .as_buffer({{"ssh.hassh.string", "ssh-hassh-string"}, {ssh_event::client_kexinit}}),
        banner_field(to_client, &SshBanner::version, "server_version",
                     "The version in the server's banner. `1.99` stands for both 1 and 2.")
            .logged_as("server.proto_version"),
        banner_field(to_client, &SshBanner::software, "server_software", "The server's program.")
            .logged_as("server.software_version"),
        banner_field(to_client, &SshBanner::comments, "server_comments",
                     "What follows the first space in the server's banner.")
            .not_logged(),
        hassh_field(to_client, "hassh_server", "The HASSHServer fingerprint of the server.")
            .logged_as("server.hassh.hash")
            .as_buffer({{"ssh.hassh.server", "ssh-hassh-server"}, {ssh_event::server_kexinit}}),
        hassh_text_field(to_client, "hassh_server_string",
                         "The text that `hassh_server` is the hash of.")
            .logged_as("server.hassh.string")
            .as_buffer({{"ssh.hassh.server.string", "ssh-hassh-server-string"},
                        {ssh_event::server_kexinit}}),
        banner_buffer(&SshBanner::version, "sender_version",
                      "The version in the banner of the end that sent the message.",
                      {"ssh.proto", "ssh_proto"}),
        banner_buffer(&SshBanner::software, "sender_software",
                      "The program of the end that sent the message.",
                      {"ssh.software", "ssh_software"}),
        field<SshDetail>("encrypted", "Both ends have sent NEWKEYS.", &SshDetail::encrypted)
            .not_logged()
            .in_flow_record(),
    };
}

} // namespace

size_t SshDetail::footprint() const {
    size_t size = 0;
    for (const auto &[banner, text] : ends) {
        if (banner)
            size += banner->version.capacity() + banner->software.capacity() +
                    banner->comments.capacity();
        size += text ? text->capacity() : 0;
    }
    return size;
}

Schema ssh_schema() {
    return {
        "ssh",
        "The handshake of SSH, on any port. Each event is raised at most once for a stream.\n\n"
        "A stream is SSH if it starts with a banner, also behind a PROXY header, SOCKS or a\n"
        "CONNECT. The server may send up to 16 KiB of other lines first. Of version 1, only the\n"
        "banners are read. A banner is cut to 255 bytes, and reading stops at a packet of more "
        "than\n"
        "256 KiB. Passing any of these limits is a `message_limit` error. After a gap, reading "
        "goes\n"
        "on if the gap lies within one packet or ends where a packet starts.",
        {{"client_banner", "The client's banner is whole.", EventSpec::message, true, to_server},
         {"server_banner", "The server's banner is whole.", EventSpec::message, true, to_client},
         {"client_kexinit", "The client has listed its algorithms.", EventSpec::message, true,
          to_server},
         {"server_kexinit", "The server has listed its algorithms.", EventSpec::message, true,
          to_client},
         {"handshake", "The readable part of the handshake is over. This comes just before "
                       "`encrypted`, when no more can be read, or else when the flow ends."},
         {"encrypted", "Both ends have sent NEWKEYS. Neither can bring this about alone."}},
        ssh_fields(),
        ssh_event::handshake,
        ssh_tests()};
}

} // namespace weir::proto
