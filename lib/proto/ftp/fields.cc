// The names are those of Suricata's `ftp` and `ftp_data` objects.
#include "proto/ftp/fields.hh"

#include <stdexcept>

#include "base/ascii.hh"
#include "proto/numbered_replies.hh"

namespace weir::proto {
namespace {

/// A list with an item for each line of the replies that has the part which `get` gives.
template <typename Get>
FieldSpec reply_list(std::string_view name, std::string_view meaning, Get get) {
    return structured_field<FtpDetail>(name, meaning, [get](const FtpDetail &ftp, FieldValue &out) {
        std::vector<std::string_view> items;
        for (std::string_view rest = ftp.replies; !rest.empty();)
            if (const std::optional<std::string_view> item = get(ascii::take_until(rest, '\n')))
                items.push_back(*item);
        out.texts(items);
    });
}

std::optional<std::string_view> code_of_reply(std::string_view line) {
    return ReplyLine::parse(line) ? std::optional(line.substr(0, 3)) : std::nullopt;
}

std::optional<std::string_view> text_of_reply(std::string_view line) {
    const std::optional<ReplyLine> reply = ReplyLine::parse(line);
    return reply ? reply->text : line;
}

std::optional<std::string_view> command_of_ftp(const FtpDetail &ftp) {
    if (!ftp.verb)
        return std::nullopt;
    return ftp.is_auth_tls ? "AUTH TLS" : ftp.verb->name;
}

std::optional<std::string_view> mode_of_ftp(const FtpDetail &ftp) {
    if (ftp.port && ftp.verb &&
        (ftp.verb->role == FtpVerb::port || ftp.verb->role == FtpVerb::extended_port))
        return "active";
    return std::nullopt;
}

std::vector<FieldSpec> ftp_fields() {
    return {
        field<FtpDetail>("command",
                         "The command, in capitals. A greeting and an unknown command have none.",
                         command_of_ftp),
        field<FtpDetail>("command_data", "Its argument, unless that may be a secret.",
                         &FtpDetail::argument),
        field<FtpDetail>("command_truncated", "Whether its line was longer than 4,096 bytes.",
                         [](const FtpDetail &ftp) {
                             return ftp.argument.empty() && !ftp.is_command_truncated
                                        ? std::nullopt
                                        : std::optional(ftp.is_command_truncated);
                         })
            .logged_if_empty(),
        reply_list("completion_code", "The code in each line of the replies that has one.",
                   code_of_reply),
        reply_list("reply", "Each line of the replies, without its code.", text_of_reply),
        field<FtpDetail>("dynamic_port", "The port that it names for a data connection.",
                         &FtpDetail::port),
        field<FtpDetail>("mode", "`active` for PORT and EPRT.", mode_of_ftp),
        field<FtpDetail>(
            "reply_received", "`yes` if its final reply was seen, and otherwise `no`.",
            [](const FtpDetail &ftp) { return std::string_view(ftp.is_answered ? "yes" : "no"); }),
        field<FtpDetail>("reply_truncated", "Whether some of the replies' text is left out.",
                         &FtpDetail::is_reply_truncated)
            .logged_if_empty(),
    };
}

TransactionTest parse_ftpbounce(std::string_view argument, Dialect) {
    if (!ascii::trim(argument).empty())
        throw std::invalid_argument("it takes no argument");
    return [](const Transaction &ftp) { return static_cast<const FtpDetail &>(ftp).is_bounce; };
}

TransactionTest parse_ftpdata_command(std::string_view argument, Dialect) {
    const FtpVerb *verb = FtpVerb::find(ascii::trim(argument));
    if (!verb || (verb->name != "RETR" && verb->name != "STOR"))
        throw std::invalid_argument("it takes 'retr' or 'stor'");
    return [verb](const Transaction &transfer) {
        return static_cast<const FtpTransfer &>(transfer).verb == verb;
    };
}

} // namespace

Schema ftp_schema() {
    return {"ftp",
            "FTP's control connection, on any port. See [Mail and FTP](mail-ftp.md#ftp).",
            {{"command", "The client has sent a command.", EventSpec::message, true, to_server},
             {"transaction", "A command has its final reply, or the flow ends without that."}},
            ftp_fields(),
            ftp_event::transaction,
            {{{{"ftpbounce"}, {ftp_event::command}, {Dialect::snort2, Dialect::suricata}},
              "A PORT command names another address than the client's.",
              "",
              parse_ftpbounce}}};
}

Schema ftp_data_schema() {
    return {"ftp_data",
            "An FTP data connection that carries a file. Its `app_proto` is `ftp-data`.",
            {{"to_server", "The transfer has begun and its command is known.", EventSpec::message,
              false, to_server},
             {"to_client",
              "It comes with `to_server`, so that rules for either direction can test the command.",
              EventSpec::message, false, to_client},
             {"transfer", "The transfer is over."}},
            {field<FtpTransfer>("filename", "The argument of its command.", &FtpTransfer::filename)
                 .in_flow_record(),
             field<FtpTransfer>("command", "`RETR`, `STOR`, `STOU` or `APPE`.",
                                [](const FtpTransfer &transfer) {
                                    return transfer.verb ? transfer.verb->name : std::string_view();
                                })
                 .in_flow_record(),
             field<FtpTransfer>("parent_id", "The `flow_id` of its control connection.",
                                &FtpTransfer::parent_id)
                 .logged_beside("parent_id")},
            ftp_data_event::transfer,
            {{{{"ftpdata_command"}, {ftp_data_event::to_server, ftp_data_event::to_client}},
              "The transfer's command is `retr`, or `stor`.",
              "stor",
              parse_ftpdata_command}}};
}

} // namespace weir::proto
