// Works out from an FTP control connection which data connections will come, and what they carry.
#pragma once

#include "proto/ftp/fields.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// What a command has to do with a data connection. It is kept until the command's final reply.
struct FtpIntent {
    std::shared_ptr<FtpTransfer> transfer;
    uint64_t start = 0;
};

/// A data connection is expected as soon as its port is named, since it may open, and even send,
/// before the command that says what it is for.
class FtpTransfers {
  public:
    /// Gives the command its `port` and `is_bounce`.
    FtpIntent on_command(FtpDetail &command, ParserContext &context);
    /// The last line of a reply. The command may have no verb, as when the client is not seen.
    void on_reply(FtpDetail &command, const FtpIntent &intent, unsigned code, std::string_view text,
                  ParserContext &context);
    size_t footprint() const { return _sized_name.capacity(); }

  private:
    FtpIntent request_transfer(const FtpDetail &command, ParserContext &context);
    void describe(const FtpIntent &intent, const FtpDetail &command) const;
    void begin_transfer(ParserContext &context);
    void expect(const std::shared_ptr<FtpTransfer> &transfer, ParserContext &context) const;

    std::shared_ptr<FtpTransfer> _next; ///< what the latest port is for
    Direction _direction = to_client;   ///< in which data connections are opened
    std::optional<uint16_t> _port;
    uint64_t _start = 0;
    std::string _sized_name; ///< of the latest SIZE
    std::optional<uint64_t> _size;
    bool _is_binary = false;
    bool _is_encoded = false;
};

} // namespace weir::proto
