// The answers of SMB 1 servers.
#include "proto/smb/commands.hh"
#include "proto/smb/names.hh"
#include "proto/smb/smb1.hh"

namespace weir::proto {
namespace {

void read_smb1_negotiated(Smb1Command &command, SmbTransaction &transaction, SmbSession &session) {
    constexpr size_t nt_word_count = 17;
    constexpr uint32_t extended_security = 0x80000000;
    if (const size_t chosen = command.u16(0); chosen < transaction.client_dialects.size())
        session.reporter.dialect = session.reporter.limited(transaction.client_dialects[chosen]);
    // Without extended security, these bytes are the challenge.
    if (command.word_count == nt_word_count && (command.u32(19) & extended_security) != 0)
        transaction.server_guid =
            smb_guid_text(command.message.head.after(command.position).first(sizeof(Uuid)));
}

void read_smb1_session(Smb1Command &command, SmbTransaction &transaction) {
    constexpr size_t with_blob = 4;
    transaction.header.session_id = command.header.session_id;
    transaction.header.tree_id = command.header.tree_id;
    if (command.word_count == with_blob)
        command.position += command.u16(6);
    transaction.server_os = command.word_count == 0 ? "" : command.string();
    transaction.server_software = command.word_count == 0 ? "" : command.string();
}

/// A read that finds no data has reached the end of the file.
void pass_read_data(Smb1Command &command, const SmbRequest &request, size_t data_at, size_t size,
                    SmbSession &session) {
    session.pass_data(command.message, command.header, data_at,
                      {request.handle, request.offset, size, false});
    if (size == 0)
        session.handles.note_end_of_file(request.handle, request.offset);
}

void note_opened(Smb1Command &command, const SmbRequest &request, size_t file_id_at,
                 SmbSession &session) {
    const SmbFileId id = command.file_id(file_id_at);
    request.transaction->fuid = id.text();
    session.handles.bind(request.handle, id);
}

void read_smb1_result(Smb1Command &command, SmbRequest &request, SmbSession &session) {
    switch (command.header.command) {
    case smb1_command::negotiate:
        return read_smb1_negotiated(command, *request.transaction, session);
    case smb1_command::tree_connect_andx:
        request.transaction->service = command.byte_string();
        return session.note_tree(*request.transaction, command.header,
                                 request.transaction->service == "IPC");
    case smb1_command::nt_create_andx:
        return session.note_created(request, command.file_id(5), command.bytes(11, 32),
                                    command.u64(55));
    case smb1_command::open_andx:
        session.handles.set_size(request.handle, command.u32(12));
        return note_opened(command, request, 4, session);
    case smb1_command::open:
        session.handles.set_size(request.handle, command.u32(8));
        [[fallthrough]];
    case smb1_command::create:
    case smb1_command::create_new:
        return note_opened(command, request, 0, session);
    case smb1_command::read_andx: {
        const size_t data_at = command.u16(12);
        const size_t size = size_t{command.u16(14)} << 16 | command.u16(10);
        const bool fits = data_at + size <= command.message.size;
        return pass_read_data(command, request, data_at, fits ? size : size & 0xFFFF, session);
    }
    case smb1_command::read:
    case smb1_command::lock_and_read:
        return pass_read_data(command, request, command.position + 3, command.u16(0), session);
    default:
        return;
    }
}

/// Returns whether the response is whole. One without words asks for the rest of the request.
bool read_trans_response(Smb1Command &command, const SmbRequest &request, SmbSession &session) {
    if (command.word_count == 0)
        return command.header.status != nt_status::success;
    const size_t size = command.u16(12);
    session.pass_data(command.message, command.header, command.u16(14),
                      {request.handle, 0, size, true});
    return size == 0 || command.u16(16) + size >= command.u16(2);
}

} // namespace

// A command that fails has no words. In a chain, the header has the status of the last command.
void read_smb1_response(Smb1Command &command, SmbSession &session) {
    SmbRequest *request = session.find_request(command.header);
    if (!request)
        return;
    const bool has_words = command.word_count != 0;
    const uint16_t code = command.header.command;
    if (code == smb1_command::trans && !read_trans_response(command, *request, session))
        return;
    if (code == smb1_command::session_setup_andx)
        read_smb1_session(command, *request->transaction);
    else if (has_words)
        read_smb1_result(command, *request, session);
    session.complete(command.header, has_words || command.header.status == nt_status::success);
}

} // namespace weir::proto
