// The events and fields of FTP's control and data connections.
#pragma once

#include "proto/ftp/syntax.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace ftp_event {
enum : uint8_t { command, transaction };
} // namespace ftp_event

/// A command with its replies. A greeting has no command.
struct FtpDetail final : Transaction {
    const FtpVerb *verb = nullptr; ///< null if it is unknown
    std::string argument;
    std::string replies;          ///< as they were sent, with a line feed after each line
    std::optional<uint16_t> port; ///< that it names for a data connection
    bool is_auth_tls = false;
    bool is_bounce = false;
    bool is_command_truncated = false;
    bool is_reply_truncated = false;
    bool is_answered = false;
};

namespace ftp_data_event {
enum : uint8_t { to_server, to_client, transfer };
} // namespace ftp_data_event

/// What a data connection is for. The control connection's parser fills it in as it learns that.
struct FtpTransfer final : Transaction {
    uint64_t parent_id = 0;
    uint16_t port = 0;             ///< to which the connection is opened
    bool is_passive = false;       ///< the server listens there
    const FtpVerb *verb = nullptr; ///< null until a command asks for the transfer
    std::string filename;
    uint64_t start = 0;           ///< the offset from REST
    std::optional<uint64_t> size; ///< of the whole file
    bool is_encoded = false;      ///< it is sent in blocks, or compressed
    bool is_accepted = false;     ///< the server has said that it begins
};

Schema ftp_schema();
Schema ftp_data_schema();

} // namespace weir::proto
