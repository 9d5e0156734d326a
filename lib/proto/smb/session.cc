#include "proto/smb/session.hh"

#include "proto/smb/commands.hh"

namespace weir::proto {
namespace {

using Effect = SmbRequest::Effect;

constexpr size_t tree_overhead = 128;

bool uses_handle(const SmbRequest &request) {
    return request.effect == Effect::reads || request.effect == Effect::exchanges;
}

/// A FILETIME counts tenths of a microsecond since 1601.
uint64_t unix_seconds(uint64_t filetime) {
    constexpr uint64_t seconds_until_1970 = 11'644'473'600;
    return std::max(filetime / 10'000'000, seconds_until_1970) - seconds_until_1970;
}

} // namespace

/// A negotiation in SMB 1 may be answered in SMB 2.
SmbSession::Key SmbSession::key_of(const SmbHeader &header) {
    const bool is_negotiation = header.version == 1 ? header.command == smb1_command::negotiate
                                                    : header.command == smb2_command::negotiate;
    return is_negotiation ? Key() : Key(header.version << 16 | header.command, header.message_id);
}

/// In SMB 1, a tree belongs to the connection and not to a login.
SmbSession::TreeKey SmbSession::tree_key_of(const SmbHeader &header) {
    return {header.version == 1 ? 0 : header.session_id, header.tree_id};
}

SmbTransaction &SmbSession::record(SmbRequest &request, const SmbHeader &header) {
    if (!request.transaction) {
        request.transaction = std::make_unique<SmbTransaction>();
        request.transaction->header = header;
        request.transaction->tx_id = reporter.next_number();
    }
    return *request.transaction;
}

void SmbSession::add_request(const SmbHeader &header, SmbRequest request) {
    if (SmbTransaction *transaction = request.transaction.get()) {
        reporter.raise(smb_event::request, *transaction);
        transaction->is_pipe = false; // until the server says so
    }
    if (uses_handle(request))
        handles.use(request.handle);
    if (request.effect == Effect::closes)
        handles.begin_close(request.handle);
    // Some clients give every request the same number, so one lost response must not shift all pairs.
    const Key key = key_of(header);
    if (const auto same = _requests.oldest(key); same && _requests[same].losses != _lost_responses)
        abandon(_requests.take(same));
    request.tree_id = header.tree_id;
    request.losses = _lost_responses;
    _requests.add(key, std::move(request));
    if (_requests.size() > most_requests) {
        abandon(_requests.take(_requests.oldest()));
        _has_dropped_request = true;
    }
}

void SmbSession::log_unanswered(SmbRequest request) {
    if (request.transaction)
        reporter.raise(smb_event::request, *request.transaction);
    log(request);
}

SmbRequest *SmbSession::find_request(const SmbHeader &header) {
    if (const auto id = _requests.oldest(key_of(header)))
        return &_requests[id];
    if (header.status && std::exchange(_has_dropped_request, false)) {
        ++reporter.context->budget().counters.pipeline_limited;
        reporter.context->report_uninspected(Anomaly::message_limit);
    }
    return nullptr;
}

void SmbSession::complete(const SmbHeader &response, bool is_success) {
    SmbRequest request = _requests.take(_requests.oldest(key_of(response)));
    if (SmbTransaction *transaction = request.transaction.get()) {
        transaction->header.status = response.status;
        transaction->header.is_dos_status = response.is_dos_status;
        reporter.raise(smb_event::response, *transaction);
    }
    if (request.effect == (is_success ? Effect::closes : Effect::opens))
        handles.end_close(request.handle);
    if (request.effect == Effect::exchanges && !is_success)
        handles.refuse_calls(request.handle, response);
    if (request.effect == Effect::disconnects && is_success)
        forget_tree({tree_key_of(response).first, request.tree_id});
    if (uses_handle(request))
        handles.end_use(request.handle);
    log(request);
}

/// Its response will not be seen.
void SmbSession::abandon(SmbRequest request) {
    if (request.effect == Effect::opens || request.effect == Effect::closes)
        handles.end_close(request.handle);
    if (uses_handle(request))
        handles.end_use(request.handle);
    log(request);
}

void SmbSession::log(SmbRequest &request) {
    if (!request.transaction)
        return;
    reporter.raise(smb_event::transaction, *request.transaction);
    _latest_footprint = request.footprint();
    _latest = std::move(request.transaction);
}

void SmbSession::open(SmbRequest &request, const SmbHeader &header, std::string name) {
    record(request, header).filename = name.empty() ? "<share_root>" : name;
    request.effect = Effect::opens;
    request.handle = handles.add(reporter.limited(std::move(name)), find_tree(header));
}

void SmbSession::create(SmbRequest &request, const SmbHeader &header, std::string name,
                        uint32_t disposition, uint32_t options) {
    constexpr uint32_t directory_option = 0x1, delete_option = 0x1000;
    const bool is_directory = (options & directory_option) != 0 && !name.empty();
    open(request, header, std::move(name));
    SmbTransaction &transaction = *request.transaction;
    if (is_directory)
        transaction.directory.swap(transaction.filename);
    transaction.disposition = disposition;
    transaction.deletes_on_close = (options & delete_option) != 0;
    transaction.created = transaction.accessed = transaction.modified = transaction.changed = 0;
    transaction.size = 0;
    transaction.fuid = "";
}

void SmbSession::note_created(SmbRequest &request, const SmbFileId &id, Bytes times,
                              uint64_t size) {
    SmbTransaction &transaction = *request.transaction;
    StructView view(times);
    transaction.created = unix_seconds(view.u64(0));
    transaction.accessed = unix_seconds(view.u64(8));
    transaction.modified = unix_seconds(view.u64(16));
    transaction.changed = unix_seconds(view.u64(24));
    transaction.size = size;
    transaction.fuid = id.text();
    handles.bind(request.handle, id);
    handles.set_size(request.handle, size);
}

// Rules read the request before the server has said what the share is.
void SmbSession::connect_tree(SmbRequest &request, const SmbHeader &header, std::string path) {
    SmbTransaction &transaction = record(request, header);
    transaction.header.tree_id = 0;
    transaction.is_pipe = ascii::same(std::string_view(path).substr(path.rfind('\\') + 1), "IPC$");
    transaction.share = std::move(path);
}

void SmbSession::note_tree(SmbTransaction &transaction, const SmbHeader &response, bool is_pipe) {
    transaction.is_pipe = is_pipe;
    transaction.header.session_id = response.session_id;
    transaction.header.tree_id = response.tree_id;
    forget_tree(tree_key_of(response));
    if (_trees.size() == most_trees) {
        forget_tree(_trees.begin()->first);
        ++reporter.context->budget().counters.oversized;
        reporter.context->report(Anomaly::message_limit);
    }
    const SmbTree &tree =
        _trees[tree_key_of(response)] = {reporter.limited(transaction.share.value_or("")), is_pipe};
    _trees_footprint += tree_overhead + tree.path.size();
}

const SmbTree *SmbSession::find_tree(const SmbHeader &header) const {
    const auto place = _trees.find(tree_key_of(header));
    return place == _trees.end() ? nullptr : &place->second;
}

void SmbSession::forget_tree(const TreeKey &key) {
    if (const auto node = _trees.extract(key))
        _trees_footprint -= tree_overhead + node.mapped().path.size();
}

bool SmbSession::pass_data(const SmbMessage &message, const SmbHeader &header, size_t data_at,
                           SmbHandles::Piece piece) {
    const Direction direction = message.direction;
    if (_data[direction].size != 0) { // an earlier command of the chain has data beyond the head
        reporter.report_oversized();
        return false;
    }
    if (const size_t room = message.size - std::min(data_at, message.size); piece.size > room) {
        reporter.report_malformed();
        piece.size = room;
    }
    piece.direction = direction;
    piece.start = message.head.after(data_at).first(piece.size);
    const bool is_rpc = handles.begin_piece(piece, header, find_tree(header));
    handles.add_data(direction, piece.start, 0);
    _data[direction] = {data_at - std::min(data_at, message.head.size),
                        piece.size - piece.start.size};
    if (_data[direction].size == 0)
        handles.end_piece(direction);
    return is_rpc;
}

void SmbSession::write(SmbRequest &request, const SmbMessage &message, const SmbHeader &header,
                       size_t data_at, const SmbHandles::Piece &piece) {
    if (!pass_data(message, header, data_at, piece))
        return;
    request.effect = Effect::exchanges;
    request.handle = piece.handle;
}

void SmbSession::read_rest(Direction direction, Bytes bytes, uint64_t gap) {
    Data &data = _data[direction];
    if (data.size == 0)
        return;
    const auto take = [](uint64_t &left, uint64_t most) {
        const uint64_t taken = std::min(left, most);
        left -= taken;
        return taken;
    };
    gap -= take(data.padding, gap);
    gap = take(data.size, gap);
    bytes = bytes.after(take(data.padding, bytes.size));
    handles.add_data(direction, bytes.first(take(data.size, bytes.size)), gap);
    if (data.size == 0)
        handles.end_piece(direction);
}

void SmbSession::note_lost_messages(Direction direction) {
    handles.note_lost_messages(direction);
    _lost_responses += direction == to_client;
}

void SmbSession::finish() {
    handles.finish();
    while (const auto id = _requests.oldest())
        abandon(_requests.take(id));
}

const SmbTransaction *SmbSession::current_transaction() const {
    const auto id = _requests.newest();
    return id != 0 && _requests[id].transaction ? _requests[id].transaction.get() : _latest.get();
}

size_t SmbSession::footprint() const {
    return handles.footprint() + _requests.footprint() + _trees_footprint + _latest_footprint +
           reporter.dialect.size();
}

} // namespace weir::proto
