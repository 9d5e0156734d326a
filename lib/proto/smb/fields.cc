// SMB's events, fields and rule keywords. The names in records are Suricata's.
#include <fmt/core.h>

#include "base/code_names.hh"
#include "proto/dcerpc/fields.hh"
#include "proto/smb/names.hh"

namespace weir::proto {
namespace {

using Smb = SmbTransaction;

FieldSpec text_field(std::string_view name, std::string_view meaning, Smb::Text Smb::*member) {
    const auto get = [member](const Smb &smb) {
        return std::optional<std::string_view>(smb.*member);
    };
    return field<Smb>(name, meaning, get).logged_if_empty();
}

FieldSpec list_field(std::string_view name, std::string_view meaning,
                     std::vector<std::string> Smb::*member) {
    return structured_field<Smb>(
        name, meaning, [member](const Smb &smb, FieldValue &out) { out.texts(smb.*member); });
}

FieldSpec ntlm_field(std::string_view name, std::string_view meaning,
                     std::string NtlmIdentity::*member) {
    return field<Smb>(name, meaning, [member](const Smb &smb) {
        return smb.ntlm ? std::optional<std::string_view>(*smb.ntlm.*member) : std::nullopt;
    });
}

FieldSpec tree_field(std::string_view name, std::string_view meaning, bool is_pipe) {
    const auto get = [is_pipe](const Smb &smb) {
        return smb.is_pipe == is_pipe ? std::optional<std::string_view>(smb.share) : std::nullopt;
    };
    return field<Smb>(name, meaning, get).logged_if_empty();
}

/// A field that has the name of a number, or `UNKNOWN`.
template <typename Number, size_t count>
FieldSpec named_field(std::string_view name, std::string_view meaning,
                      std::optional<Number> Smb::*member, const CodeName (&table)[count]) {
    return field<Smb>(name, meaning, [member, &table](const Smb &smb) {
        const std::optional<Number> &code = smb.*member;
        if (!code)
            return std::optional<std::string_view>();
        const std::string_view found = find_code_name(table, *code);
        return std::optional(found.empty() ? "UNKNOWN" : found);
    });
}

/// A field that has this text for the renaming of a file in SMB 2.
FieldSpec rename_field(std::string_view name, std::string_view meaning, std::string_view text) {
    return field<Smb>(name, meaning, [text](const Smb &smb) {
        return smb.new_name && smb.header.version == 2 ? std::optional(text) : std::nullopt;
    });
}

Smb::Text status_of(const Smb &smb) {
    const std::optional<uint32_t> &status = smb.header.status;
    if (!status)
        return std::nullopt;
    return smb.header.is_dos_status ? dos_status_name(*status) : nt_status_name(*status);
}

Smb::Text status_code_of(const Smb &smb) {
    const std::optional<uint32_t> &status = smb.header.status;
    if (!status)
        return std::nullopt;
    return smb.header.is_dos_status ? fmt::format("{:#06x}", *status >> 16)
                                    : fmt::format("{:#x}", *status);
}

std::vector<FieldSpec> header_fields() {
    return {
        field<Smb>("id", "The number of the transaction in its connection, from 1.",
                   [](const Smb &smb) { return smb.tx_id.value_or(0) + 1; }),
        field<Smb>("dialect", "The dialect that was agreed, such as `3.11`, or `unknown`.",
                   &Smb::dialect),
        field<Smb>("command", "The command, such as `SMB2_COMMAND_CREATE`.",
                   [](const Smb &smb) { return smb_command_name(smb.header); }),
        field<Smb>("status", "The server's answer, such as `STATUS_ACCESS_DENIED`.", status_of),
        field<Smb>("status_code", "The same answer in hexadecimal.", status_code_of),
        field<Smb>("session_id", "The number of the login.",
                   [](const Smb &smb) { return smb.header.session_id; }),
        field<Smb>("tree_id", "The number of the connection to a share.",
                   [](const Smb &smb) { return smb.header.tree_id; }),
    };
}

std::vector<FieldSpec> session_fields() {
    constexpr EventNumbers request = {smb_event::request};
    static constexpr CodeName share_types[] = {{1, "FILE"}, {2, "PIPE"}, {3, "PRINT"}};
    return {
        list_field("client_dialects", "The dialects that the client offers.",
                   &Smb::client_dialects),
        text_field("client_guid", "The GUID that the client gives itself.", &Smb::client_guid),
        text_field("server_guid", "The GUID that the server gives itself.", &Smb::server_guid),
        field<Smb>("max_read_size", "The server's limit for one read.", &Smb::max_read_size),
        field<Smb>("max_write_size", "The server's limit for one write.", &Smb::max_write_size),
        ntlm_field("ntlm_domain", "The domain of a user who logs in with NTLM.",
                   &NtlmIdentity::domain)
            .logged_as("ntlmssp.domain")
            .logged_if_empty()
            .as_buffer({{"smb.ntlmssp_domain"}, request}),
        ntlm_field("ntlm_user", "That user's name.", &NtlmIdentity::user)
            .logged_as("ntlmssp.user")
            .logged_if_empty()
            .as_buffer({{"smb.ntlmssp_user"}, request}),
        ntlm_field("ntlm_host", "The name of that user's computer.", &NtlmIdentity::host)
            .logged_as("ntlmssp.host")
            .logged_if_empty(),
        ntlm_field("ntlm_version", "The version of Windows on that computer.",
                   &NtlmIdentity::version)
            .logged_as("ntlmssp.version"),
        text_field("kerberos_realm", "The realm of the ticket in a login with Kerberos.",
                   &Smb::kerberos_realm)
            .logged_as("kerberos.realm"),
        list_field("kerberos_snames", "The parts of the service's name in that ticket.",
                   &Smb::kerberos_service)
            .logged_as("kerberos.snames"),
        text_field("client_os", "In SMB 1, the client's operating system.", &Smb::client_os)
            .logged_as("request.native_os"),
        text_field("client_software", "In SMB 1, the client's program.", &Smb::client_software)
            .logged_as("request.native_lm"),
        text_field("server_os", "In SMB 1, the server's operating system.", &Smb::server_os)
            .logged_as("response.native_os"),
        text_field("server_software", "In SMB 1, the server's program.", &Smb::server_software)
            .logged_as("response.native_lm"),
        tree_field("share", "The path of the share that is connected, or that holds the file.",
                   false)
            .as_buffer({{"smb.share", "smb_share"}, request}),
        tree_field("named_pipe", "The path of a share of pipes, which ends in `IPC$`.", true)
            .as_buffer({{"smb.named_pipe", "smb_named_pipe"}, request}),
        named_field("share_type", "In SMB 2 and 3: `FILE`, `PIPE`, `PRINT` or `UNKNOWN`.",
                    &Smb::share_type, share_types),
        text_field("requested_service", "In SMB 1, the kind of share that the client asks for.",
                   &Smb::requested_service)
            .logged_as("service.request"),
        text_field("service", "In SMB 1, the kind of share that the server has, such as `A:`.",
                   &Smb::service)
            .logged_as("service.response"),
    };
}

std::vector<FieldSpec> file_command_fields() {
    static constexpr CodeName dispositions[] = {{0, "FILE_SUPERSEDE"}, {1, "FILE_OPEN"},
                                                {2, "FILE_CREATE"},    {3, "FILE_OPEN_IF"},
                                                {4, "FILE_OVERWRITE"}, {5, "FILE_OVERWRITE_IF"}};
    static constexpr CodeName accesses[] = {{0, "normal"}, {1, "delete on close"}};
    return {
        text_field("filename", "The path of a file in its share, `<share_root>` or `<unknown>`.",
                   &Smb::filename),
        text_field("directory", "The path of a directory in its share.", &Smb::directory),
        named_field("disposition", "How a file is opened, such as `FILE_OVERWRITE_IF`.",
                    &Smb::disposition, dispositions),
        named_field("access", "`normal`, or `delete on close`, which is how SMB 2 deletes a file.",
                    &Smb::deletes_on_close, accesses),
        field<Smb>("created", "When the opened file was made, in seconds since 1970.",
                   &Smb::created),
        field<Smb>("accessed", "When it was last read.", &Smb::accessed),
        field<Smb>("modified", "When it was last written.", &Smb::modified),
        field<Smb>("changed", "When it or its attributes last changed.", &Smb::changed),
        field<Smb>("size", "Its whole size in bytes, also if only a part is read or written.",
                   &Smb::size),
        rename_field("info_class", "`FILE_INFO` when SMB 2 renames a file.", "FILE_INFO")
            .logged_as("set_info.class"),
        rename_field("info_level", "`SMB2_FILE_RENAME_INFO` when SMB 2 renames a file.",
                     "SMB2_FILE_RENAME_INFO")
            .logged_as("set_info.info_level"),
        text_field("old_name", "The path of a file that is renamed.", &Smb::old_name)
            .logged_as("rename.from"),
        text_field("new_name", "Its new path.", &Smb::new_name).logged_as("rename.to"),
        field<Smb>("subcmd",
                   "`SET_FILE_INFO` or `SET_PATH_INFO` when SMB 1 marks a file for deletion.",
                   &Smb::subcommand),
        field<Smb>("level_of_interest", "`Set Disposition Information` in the same case.",
                   [](const Smb &smb) {
                       return std::string_view(
                           smb.subcommand.empty() ? "" : "Set Disposition Information");
                   }),
        text_field("fuid", "The server's number for an open file.", &Smb::fuid),
        field<Smb>("function", "The control code of an IOCTL, such as `FSCTL_PIPE_WAIT`.",
                   [](const Smb &smb) {
                       return smb.function ? Smb::Text(smb_function_name(*smb.function))
                                           : std::nullopt;
                   }),
    };
}

std::vector<FieldSpec> smb_fields() {
    std::vector<FieldSpec> fields = header_fields();
    for (const std::vector<FieldSpec> &group :
         {session_fields(), file_command_fields(), dcerpc_fields(DcerpcRecord::smb)})
        fields.insert(fields.end(), group.begin(), group.end());
    return fields;
}

} // namespace

size_t SmbTransaction::footprint() const {
    size_t bytes = sizeof *this + dialect.size();
    for (const Text *text : {&kerberos_realm, &client_os, &client_software, &share,
                             &requested_service, &filename, &directory, &old_name, &new_name})
        bytes += *text ? (*text)->size() : 0;
    for (const std::vector<std::string> *list : {&client_dialects, &kerberos_service})
        for (const std::string &item : *list)
            bytes += sizeof(std::string) + item.size();
    return bytes + (ntlm ? ntlm->domain.size() + ntlm->user.size() + ntlm->host.size() : 0);
}

const Schema &smb_schema() {
    static const Schema schema{
        "smb",
        "SMB 1, 2 and 3, with the remote procedure calls that its pipes carry.",
        {{"request", "A command, or a request on a pipe, has been read.", EventSpec::message, true,
          to_server},
         {"response", "The answer to one has been read.", EventSpec::message, true, to_client},
         {"transaction",
          "A command, a call on a pipe, or the reading or writing of a file is over."}},
        smb_fields(),
        smb_event::transaction,
        dcerpc_tests()};
    return schema;
}

} // namespace weir::proto
