#include "proto/ftp/data_parser.hh"

namespace weir::proto {

FtpDataParser::FtpDataParser(ParserContext &context)
    : _transfer(std::static_pointer_cast<FtpTransfer>(context.claim_expectation())) {
    if (_transfer)
        _transfer->schema = find_protocol("ftp_data");
}

void FtpDataParser::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    if (!_transfer)
        return context.finish();
    Sender &sender = _senders[direction];
    if (!sender.has_bytes) {
        if (is_listing(direction, context) && !_senders[opposite(direction)].has_bytes)
            return context.finish();
        sender.has_bytes = true;
        sender.is_described = _transfer->verb != nullptr;
        context.confirm();
        open_file(direction, context);
    }
    announce(context);
    if (sender.file != own_stream)
        context.file_data(sender.file,
                          {chunk.bytes, sender.skipped + chunk.offset,
                           chunk.gap + (chunk.offset == chunk.gap ? sender.skipped : 0)});
}

/// Only the server sends listings, so a client cannot hide an upload by asking for one.
bool FtpDataParser::is_listing(Direction direction, const ParserContext &context) const {
    const Flow &flow = *context.event().flow;
    const bool is_from_listener = flow.source_port(direction) == _transfer->port;
    return _transfer->verb && _transfer->verb->role == FtpVerb::listing &&
           is_from_listener == _transfer->is_passive;
}

void FtpDataParser::open_file(Direction direction, ParserContext &context) {
    const FtpTransfer &transfer = *_transfer;
    if (transfer.is_encoded) {
        ++context.budget().counters.undecoded;
        context.report_uninspected(Anomaly::bad_encoding);
    }
    if (!context.files_wanted())
        return;
    FileInfo info;
    info.direction = direction;
    info.name = transfer.filename;
    info.tx_id = transfer.tx_id;
    info.carrier = &transfer;
    if (transfer.start != 0 && transfer.size > transfer.start) {
        info.range = FileRange{transfer.start, transfer.size.value_or(0) - 1};
        info.total_size = transfer.size;
    } else {
        _senders[direction].skipped = std::min<uint64_t>(transfer.start, INT64_MAX);
    }
    _senders[direction].file = context.open_file(info);
}

void FtpDataParser::announce(ParserContext &context) {
    if (!_transfer->verb || _transfer->verb->role == FtpVerb::listing ||
        std::exchange(_is_announced, true))
        return;
    for (const uint32_t event : {ftp_data_event::to_server, ftp_data_event::to_client})
        if (context.wanted(event))
            context.raise(event, context.arena().make<FtpTransfer>(*_transfer));
}

void FtpDataParser::close(Direction direction, const Chunk &end, ParserContext &context) {
    Sender &sender = _senders[direction];
    if (!sender.has_bytes)
        return;
    const Flow &flow = *context.event().flow;
    const bool is_short = _transfer->size > _transfer->start + end.offset;
    sender.end.is_complete =
        (!flow.tracked || flow.tcp[direction].fin_seen) && !is_short && !_transfer->is_encoded;
    sender.end.gap = end.gap;
    sender.end.has_loss = context.is_midstream();
    sender.is_closed = true;
    const Sender &other = _senders[opposite(direction)];
    if (_transfer->verb && (!other.has_bytes || other.is_closed))
        finish(context);
}

void FtpDataParser::end(ParserContext &context) {
    if (_transfer)
        finish(context);
}

void FtpDataParser::finish(ParserContext &context) {
    announce(context);
    auto &record = context.arena().make<FtpTransfer>(*_transfer);
    bool has_file = false;
    for (const Direction direction : {to_server, to_client}) {
        Sender &sender = _senders[direction];
        const bool is_file = sender.has_bytes && !is_listing(direction, context);
        has_file |= is_file;
        sender.end.has_loss |= !sender.is_described && record.start != 0;
        sender.end.carrier = &record;
        sender.end.name = record.filename;
        if (sender.file != own_stream)
            is_file ? context.close_file(sender.file, sender.end)
                    : context.discard_file(sender.file);
    }
    if (has_file) {
        ++context.budget().counters.messages;
        context.raise(ftp_data_event::transfer, record);
    }
    context.finish();
}

Transaction *FtpDataParser::current_transaction(Direction, Arena &arena) const {
    return _transfer ? &arena.make<FtpTransfer>(*_transfer) : nullptr;
}

} // namespace weir::proto
