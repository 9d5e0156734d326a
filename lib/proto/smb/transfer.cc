#include "proto/smb/transfer.hh"

#include "base/ascii.hh"
#include "proto/smb/commands.hh"

namespace weir::proto {

SmbTransfer::SmbTransfer(SmbTransaction transaction, Direction direction, SmbReporter &reporter)
    : _transaction(std::move(transaction)), _direction(direction), _reporter(reporter),
      _is_wanted(reporter.context->files_wanted()) {
    if (_is_wanted)
        _file = open_file();
}

void SmbTransfer::begin_piece(uint64_t offset, size_t size, size_t room) {
    // No file has negative offsets, and SMB 2 uses one to append.
    _position = offset > INT64_MAX ? _next : offset;
    _furthest = std::max(_furthest, _position + size);
    _is_piece_early = _is_wanted && _position > _next;
    if (_position == _next)
        _may_lack_pieces = false;
    if (!_is_piece_early || size == 0)
        return;
    const bool is_hole_lost = _has_holes || _may_lack_pieces;
    if (!is_hole_lost && size <= room)
        return;
    if (!is_hole_lost) {
        ++_reporter.context->budget().counters.oversized;
        _reporter.context->report(Anomaly::message_limit);
    }
    _has_holes = true;
    _is_piece_early = false;
    release_held(true);
}

void SmbTransfer::add(Bytes bytes) {
    const uint64_t offset = std::exchange(_position, _position + bytes.size);
    if (!_is_wanted || bytes.empty())
        return;
    if (_is_piece_early) {
        _held.write(offset, bytes.text(), SparseBytes::Overlap::keep_last); // as in the file
        if (_reporter.context->budget().limits.is_inline)
            pass_aside(offset, bytes);
        return;
    }
    const Bytes repeated = bytes.first(_next - std::min(_next, offset));
    if (!repeated.empty()) {
        _is_overwritten |= _direction == to_server;
        pass_aside(offset, repeated);
    }
    pass(offset + repeated.size, bytes.after(repeated.size));
}

void SmbTransfer::skip(uint64_t gap) {
    _position += gap;
    _lost_end = std::max(_lost_end, _position);
    _has_holes |= _position > _next;
}

// Held bytes wait for the end of a piece, since the piece may replace them.
void SmbTransfer::end_piece() {
    release_held(_has_holes);
}

void SmbTransfer::end_if_read(std::optional<uint64_t> size) {
    if (_file && _direction == to_client && size == _next && _held.empty()) {
        _may_lack_pieces = false;
        _transaction.size = size;
        close_file(true);
    }
}

void SmbTransfer::finish(std::optional<uint64_t> size, bool is_closed) {
    release_held(true);
    if (size)
        _transaction.size = _direction == to_server ? std::max(*size, _furthest) : *size;
    if (_file)
        close_file(is_closed);
    if (_side_stream)
        _reporter.context->discard_file(*_side_stream);
    if (is_closed && _transaction.header.version == 2)
        _transaction.header.status = nt_status::success;
    _reporter.raise(smb_event::transaction, _transaction);
}

void SmbTransfer::list_open_files(std::vector<SmbOpenFile> &files) const {
    if (_file)
        files.push_back({*_file, true});
    if (_side_stream)
        files.push_back({*_side_stream, false});
}

size_t SmbTransfer::footprint() const {
    constexpr size_t digests_size = 2048;
    return sizeof *this + _transaction.footprint() + (_is_wanted ? digests_size : 0) +
           _held.footprint();
}

StreamId SmbTransfer::open_file() {
    SmbTransaction &carrier = _reporter.publish(_transaction, _reporter.context->arena());
    carrier.schema = find_protocol(smb_schema().name);
    FileInfo info;
    info.direction = _reporter.oriented(_direction);
    info.name = _transaction.filename.value_or("");
    info.tx_id = _transaction.tx_id;
    info.carrier = &carrier;
    return _reporter.context->open_file(info);
}

void SmbTransfer::pass(uint64_t offset, Bytes bytes) {
    if (bytes.empty())
        return;
    const uint64_t gap = _file ? offset - _next : offset;
    const StreamId file =
        _file ? *_file : _file.emplace(open_file()); // it has grown since it ended
    _reporter.context->file_data(file, {bytes, offset, gap});
    _next = offset + bytes.size;
}

void SmbTransfer::pass_aside(uint64_t offset, Bytes bytes) {
    if (_side_stream && offset < _side_next) {
        _reporter.context->discard_file(*_side_stream);
        _side_stream.reset();
    }
    const uint64_t gap = _side_stream ? offset - _side_next : offset;
    const StreamId file = _side_stream ? *_side_stream : _side_stream.emplace(open_file());
    _reporter.context->file_data(file, {bytes, offset, gap});
    _side_next = offset + bytes.size;
}

void SmbTransfer::release_held(bool skips_holes) {
    while (!_held.empty() && (skips_holes || _held.first_offset() <= _next)) {
        const uint64_t start = _held.first_offset();
        const uint64_t offset = std::max(_next, start);
        const std::string piece = _held.take_first();
        pass(offset, ascii::bytes_of(piece).after(offset - start));
    }
}

void SmbTransfer::close_file(bool is_complete) {
    SmbTransaction &carrier = _reporter.publish(_transaction, _reporter.context->arena());
    if (is_complete && carrier.header.version == 2)
        carrier.header.status = nt_status::success;
    FileEnd end;
    end.is_complete = is_complete;
    end.gap = _lost_end - std::min(_lost_end, _next);
    end.has_loss = _may_lack_pieces || _is_overwritten;
    end.carrier = &carrier;
    if (const std::optional<StreamId> file = std::exchange(_file, std::nullopt))
        _reporter.context->close_file(*file, end);
}

} // namespace weir::proto
