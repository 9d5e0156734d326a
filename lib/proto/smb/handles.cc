#include "proto/smb/handles.hh"

#include <fmt/core.h>

#include "proto/smb/commands.hh"
#include "proto/smb/names.hh"

namespace weir::proto {
namespace {

constexpr std::string_view unknown_name = "<unknown>";

/// A pipe may be written a byte at a time. What may be a file must begin with a whole header.
bool begins_rpc(const SmbHandles::Piece &piece, bool is_pipe) {
    if (is_pipe)
        return piece.size != 0 && DcerpcPdu::may_begin(piece.start);
    return piece.start.size >= DcerpcPdu::header_size && DcerpcPdu::size_of(piece.start, true);
}

} // namespace

SmbFileId::SmbFileId(Bytes wire) : size(wire.first(bytes.size()).size) {
    std::copy_n(wire.data, size, bytes.begin());
}

std::string SmbFileId::text() const {
    return size == 2 ? fmt::format("{:02x}{:02x}", bytes[1], bytes[0])
                     : smb_guid_text({bytes.data(), size});
}

template <typename Change>
void SmbHandles::update(SmbHandleNumber number, Change &&change) {
    const auto place = _handles.find(number);
    if (place == _handles.end())
        return;
    Handle &handle = place->second;
    _pipe = &handle;
    catch_up_on_losses(handle);
    change(handle);
    if (handle.users == 0 && handle.is_closed)
        return remove(number);
    if (handle.users == 0 && handle.is_closing) {
        end_transfer(handle, to_server);
        end_transfer(handle, to_client);
    }
    constexpr size_t nodes_size = 128;
    size_t weight = sizeof(Handle) + nodes_size + handle.name.size();
    weight += handle.tree ? handle.tree->path.size() : 0;
    weight += handle.rpc ? sizeof(DcerpcAssociation) + handle.rpc->footprint() : 0;
    for (const std::unique_ptr<SmbTransfer> &transfer : handle.transfers)
        weight += transfer ? transfer->footprint() : 0;
    _footprint += weight - std::exchange(handle.weight, weight);
}

SmbHandleNumber SmbHandles::add(std::string name, const SmbTree *tree) {
    if (_handles.size() == most_handles) {
        const Handle &oldest = _handles.begin()->second;
        // A pipe's interfaces are forgotten with it, whereas a file's later data is still read.
        if (oldest.rpc && !oldest.is_closing) {
            _reporter.report_oversized();
        } else if (!oldest.is_closing) {
            ++context().budget().counters.oversized;
            context().report(Anomaly::message_limit);
        }
        remove(_handles.begin()->first);
    }
    _handles[++_last_number].losses = _losses;
    update(_last_number, [&](Handle &handle) {
        handle.name = std::move(name);
        if (tree)
            handle.tree = *tree;
    });
    return _last_number;
}

void SmbHandles::bind(SmbHandleNumber number, const SmbFileId &id) {
    if (const SmbHandleNumber earlier = find(id); earlier != 0 && earlier != number)
        remove(earlier);
    update(number, [&](Handle &handle) {
        handle.id = id;
        _numbers[id] = number;
    });
}

SmbHandleNumber SmbHandles::find_or_add(const SmbFileId &id, const SmbTree *tree) {
    SmbHandleNumber number = find(id);
    if (number == 0) {
        number = add(std::string(unknown_name), tree);
        bind(number, id);
    }
    return number;
}

SmbHandleNumber SmbHandles::find(const SmbFileId &id) const {
    const auto place = _numbers.find(id);
    return place == _numbers.end() ? 0 : place->second;
}

std::string SmbHandles::name_of(SmbHandleNumber number) const {
    const auto place = _handles.find(number);
    return std::string(place == _handles.end() ? unknown_name : place->second.name);
}

void SmbHandles::set_size(SmbHandleNumber number, uint64_t size) {
    update(number, [&](Handle &handle) { handle.size = size; });
}

void SmbHandles::note_end_of_file(SmbHandleNumber number, uint64_t offset) {
    update(number, [&](Handle &handle) {
        handle.size = std::min(offset, handle.size.value_or(offset));
        if (handle.transfers[to_client])
            handle.transfers[to_client]->end_if_read(handle.size);
    });
}

void SmbHandles::use(SmbHandleNumber number) {
    update(number, [](Handle &handle) { ++handle.users; });
}

void SmbHandles::end_use(SmbHandleNumber number) {
    update(number, [](Handle &handle) { --handle.users; });
}

void SmbHandles::begin_close(SmbHandleNumber number) {
    update(number, [&](Handle &handle) {
        handle.is_closing = true;
        if (_receivers[to_server] != number)
            end_transfer(handle, to_server);
    });
}

void SmbHandles::end_close(SmbHandleNumber number) {
    update(number, [](Handle &handle) { handle.is_closing = handle.is_closed = true; });
}

void SmbHandles::refuse_calls(SmbHandleNumber number, const SmbHeader &response) {
    update(number, [&](Handle &handle) {
        handle.rpc_header.status = response.status;
        if (!handle.rpc)
            return;
        handle.rpc->flush(*this);
        handle.rpc->skip(to_server, UINT64_MAX);
    });
}

bool SmbHandles::begin_piece(const Piece &piece, const SmbHeader &header, const SmbTree *tree) {
    bool is_rpc = false;
    update(piece.handle, [&](Handle &handle) {
        if (!handle.tree && tree)
            handle.tree = *tree;
        const bool is_pipe = handle.tree ? handle.tree->is_pipe : piece.is_for_pipe;
        const bool may_be_pipe = is_pipe || (!handle.tree && !handle.transfers[to_server] &&
                                             !handle.transfers[to_client]);
        if (!handle.rpc && may_be_pipe && begins_rpc(piece, is_pipe))
            handle.rpc = std::make_unique<DcerpcAssociation>();
        is_rpc = handle.rpc != nullptr;
        if (!is_rpc && (is_pipe || piece.is_for_pipe))
            return;
        _receivers[piece.direction] = piece.handle;
        ++handle.users;
        if (piece.direction == to_server) // so an earlier close has failed
            handle.is_closing = false;
        if (is_rpc) {
            handle.rpc_header = header;
            return;
        }
        if (!handle.transfers[piece.direction])
            begin_transfer(handle, piece.direction, header);
        const size_t limit =
            std::min<uint64_t>(most_held_bytes, context().budget().limits.memory / 4);
        handle.transfers[piece.direction]->begin_piece(piece.offset, piece.size,
                                                       limit - std::min(limit, _footprint));
    });
    return is_rpc;
}

void SmbHandles::add_data(Direction direction, Bytes bytes, uint64_t gap) {
    update(_receivers[direction], [&](Handle &handle) {
        if (SmbTransfer *transfer = handle.transfers[direction].get()) {
            if (gap != 0)
                transfer->skip(gap);
            transfer->add(bytes);
        } else if (handle.rpc) {
            if (gap != 0)
                handle.rpc->skip(direction, gap);
            if (!handle.rpc->read_stream(direction, bytes, *this))
                handle.rpc.reset();
        }
    });
}

void SmbHandles::end_piece(Direction direction) {
    update(std::exchange(_receivers[direction], 0), [&](Handle &handle) {
        --handle.users;
        if (SmbTransfer *transfer = handle.transfers[direction].get()) {
            transfer->end_piece();
            transfer->end_if_read(handle.size);
        }
    });
}

void SmbHandles::finish() {
    while (!_handles.empty())
        remove(_handles.begin()->first);
}

void SmbHandles::list_open_files(std::vector<SmbOpenFile> &files) const {
    for (const auto &[number, handle] : _handles)
        for (const std::unique_ptr<SmbTransfer> &transfer : handle.transfers)
            if (transfer)
                transfer->list_open_files(files);
}

/// A handle learns of losses when it is next used, so that a gap takes constant time. The data of a
/// read is lost with its request too.
void SmbHandles::catch_up_on_losses(Handle &handle) {
    for (const Direction direction : {to_server, to_client}) {
        if (std::exchange(handle.losses[direction], _losses[direction]) == _losses[direction])
            continue;
        if (handle.rpc)
            handle.rpc->skip(direction, UINT64_MAX);
        for (const Direction affected : {direction, to_client})
            if (handle.transfers[affected])
                handle.transfers[affected]->note_lost_messages();
    }
}

void SmbHandles::begin_transfer(Handle &handle, Direction direction, const SmbHeader &header) {
    SmbTransaction transaction;
    transaction.tx_id = _reporter.next_number();
    transaction.header = header;
    transaction.header.status.reset();
    if (header.version == 1)
        transaction.header.command =
            direction == to_server ? smb1_command::write_andx : smb1_command::read_andx;
    transaction.filename = handle.name;
    transaction.share = handle.tree ? handle.tree->path : "";
    transaction.fuid = handle.id.text();
    handle.transfers[direction] =
        std::make_unique<SmbTransfer>(std::move(transaction), direction, _reporter);
}

void SmbHandles::end_transfer(Handle &handle, Direction direction) {
    if (const std::unique_ptr<SmbTransfer> transfer = std::move(handle.transfers[direction]))
        transfer->finish(handle.size, handle.is_closing);
}

void SmbHandles::remove(SmbHandleNumber number) {
    const auto node = _handles.extract(number);
    Handle &handle = node.mapped();
    _pipe = &handle;
    catch_up_on_losses(handle);
    end_transfer(handle, to_server);
    end_transfer(handle, to_client);
    if (handle.rpc)
        handle.rpc->flush(*this);
    _pipe = nullptr;
    if (find(handle.id) == number)
        _numbers.erase(handle.id);
    _footprint -= handle.weight;
}

void SmbHandles::begin_call(DcerpcCall &call) {
    call.number = _reporter.next_number();
    call.carrier_command = _pipe->rpc_header.command;
}

DcerpcTransaction &SmbHandles::make_transaction(const DcerpcCall &call) {
    SmbTransaction &transaction = _reporter.publish({}, context().arena());
    transaction.call = call;
    transaction.tx_id = call.number;
    transaction.header = _pipe->rpc_header;
    transaction.header.command = call.carrier_command;
    if (!call.messages[to_client] && transaction.header.status == nt_status::success)
        transaction.header.status.reset(); // it is that of another call
    return transaction;
}

} // namespace weir::proto
