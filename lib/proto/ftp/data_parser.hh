// Reads an FTP data connection as one file.
#pragma once

#include "proto/ftp/fields.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// The file is opened at the first byte even if its command has not been seen yet, so that no byte
/// passes uninspected. It then gets its name when it is closed, or is discarded if it is a listing.
class FtpDataParser final : public Parser {
  public:
    explicit FtpDataParser(ParserContext &context);

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override;
    void close(Direction direction, const Chunk &end, ParserContext &context) override;
    void end(ParserContext &context) override;
    const Transaction *summary() const override { return _transfer.get(); }
    Transaction *current_transaction(Direction, Arena &arena) const override;

  private:
    struct Sender {
        StreamId file = own_stream;
        uint64_t skipped = 0; ///< bytes of the file that precede the transfer and are in no range
        FileEnd end;
        bool is_described = false; ///< its command was known when it was opened
        bool has_bytes = false;
        bool is_closed = false;
    };

    bool is_listing(Direction direction, const ParserContext &context) const;
    void open_file(Direction direction, ParserContext &context);
    void announce(ParserContext &context);
    void finish(ParserContext &context);

    std::shared_ptr<FtpTransfer> _transfer;
    /// Only one end should send. If both do, each sends a file, so that neither can hide the other's.
    std::array<Sender, 2> _senders;
    bool _is_announced = false;
};

} // namespace weir::proto
