// The offsets of fields count from the start of the header, as those on the wire do.
#include "proto/smb/smb2.hh"

#include "base/utf16.hh"
#include "proto/smb/commands.hh"
#include "proto/smb/names.hh"
#include "proto/smb/security_blob.hh"

namespace weir::proto {
namespace {

constexpr size_t smb2_file_id_size = 16;
constexpr uint32_t pipe_transceive = 0x0011C017;

/// Where a request names its file, or 0 if it does not.
size_t file_id_offset(uint16_t command) {
    switch (command) {
    case smb2_command::close:
    case smb2_command::flush:
    case smb2_command::lock:
    case smb2_command::ioctl:
    case smb2_command::query_directory:
    case smb2_command::change_notify:
        return 72;
    case smb2_command::read:
    case smb2_command::write:
    case smb2_command::set_info:
        return 80;
    case smb2_command::query_info:
        return 88;
    default:
        return 0;
    }
}

SmbHeader smb2_header_of(StructView &view) {
    constexpr uint32_t async_flag = 0x2;
    SmbHeader header;
    header.command = view.u16(12);
    header.message_id = view.u64(24);
    header.tree_id = (view.u32(16) & async_flag) != 0 ? 0 : view.u32(36);
    header.session_id = view.u64(40);
    return header;
}

/// The bytes that a 16-bit offset and the 16-bit length after it describe.
Bytes buffer_at(StructView &view, size_t descriptor_at) {
    return view.bytes(view.u16(descriptor_at), view.u16(descriptor_at + 2));
}

class Smb2RequestReader {
  public:
    Smb2RequestReader(const SmbMessage &message, SmbSession &session, Smb2Compound &compound)
        : _message(message), _session(session), _compound(compound), _view(message.head),
          _header(smb2_header_of(_view)) {}

    void read() {
        follow_compound();
        read_command();
        if (_view.overran())
            _session.reporter.report_malformed();
        if (_header.command == smb2_command::cancel)
            _session.log_unanswered(std::move(_request));
        else if (_request.transaction || _request.handle != 0)
            _session.add_request(_header, std::move(_request));
    }

  private:
    using Effect = SmbRequest::Effect;

    void follow_compound() {
        constexpr uint32_t related_flag = 0x4;
        if ((_view.u32(16) & related_flag) == 0)
            _compound = {_header.session_id, _header.tree_id, 0};
        _header.session_id = _compound.session_id;
        _header.tree_id = _compound.tree_id;
        if (const size_t at = file_id_offset(_header.command)) {
            _file_id = SmbFileId(_view.bytes(at, smb2_file_id_size));
            if (_compound.handle == 0)
                _compound.handle = _session.handles.find(_file_id);
        }
    }

    void read_command() {
        switch (_header.command) {
        case smb2_command::negotiate:
            return read_negotiate();
        case smb2_command::session_setup:
            return read_security_blob(buffer_at(_view, 76), record());
        case smb2_command::tree_connect:
            record().share_type = 0;
            return _session.connect_tree(_request, _header, utf8_of_utf16(buffer_at(_view, 68)));
        case smb2_command::tree_disconnect:
            _request.effect = Effect::disconnects;
            break;
        case smb2_command::create:
            _session.create(_request, _header, utf8_of_utf16(buffer_at(_view, 108)), _view.u32(100),
                            _view.u32(104));
            _compound.handle = _request.handle;
            return;
        case smb2_command::close:
            _request.effect = Effect::closes;
            _request.handle = _compound.handle;
            break;
        case smb2_command::read:
            _request.effect = Effect::reads;
            _request.handle = handle();
            _request.offset = _view.u64(72);
            return;
        case smb2_command::write:
            _session.write(_request, _message, _header, _view.u16(66),
                           {handle(), _view.u64(72), _view.u32(68), false});
            return;
        case smb2_command::ioctl:
            return read_ioctl();
        case smb2_command::set_info:
            return read_set_info();
        case smb2_command::query_info:
            return;
        default:
            break;
        }
        record();
    }

    void read_negotiate() {
        SmbTransaction &transaction = record();
        transaction.client_guid = smb_guid_text(_view.bytes(76, smb2_file_id_size));
        transaction.server_guid = "";
        const Bytes dialects = _view.bytes(100, 2 * size_t{_view.u16(66)});
        for (size_t at = 0; at < dialects.size; at += 2)
            transaction.client_dialects.push_back(smb_dialect_name(dialects.load<uint16_t>(at)));
    }

    void read_ioctl() {
        const uint32_t function = _view.u32(68);
        if (function == pipe_transceive) {
            _request.effect = Effect::exchanges;
            _request.handle = handle();
            if (_session.pass_data(_message, _header, _view.u32(88),
                                   {_request.handle, 0, _view.u32(92), true}))
                return;
        }
        record().function = function;
    }

    void read_set_info() {
        constexpr uint8_t about_file = 1;
        enum : uint8_t {
            rename = 10,
            disposition = 13,
            end_of_file = 20,
            disposition_ex = 64,
            rename_ex
        };
        const uint8_t level = _view.u8(66) == about_file ? _view.u8(67) : 0;
        const size_t at = _view.u16(72);
        if (level == end_of_file) {
            _session.handles.set_size(_compound.handle, _view.u64(at));
        } else if (level == rename || level == rename_ex) {
            record().old_name = _session.handles.name_of(_compound.handle);
            record().new_name = utf8_of_utf16(_view.bytes(at + 20, _view.u32(at + 16)));
            record().fuid = _file_id.text();
        } else if (level == disposition || level == disposition_ex) {
            const std::string name = _session.handles.name_of(_compound.handle);
            record().filename = name.empty() ? "<share_root>" : name;
            record().deletes_on_close = (_view.u8(at) & 1) != 0;
            record().fuid = _file_id.text();
        }
    }

    SmbTransaction &record() { return _session.record(_request, _header); }
    SmbHandleNumber handle() {
        if (_compound.handle == 0)
            _compound.handle = _session.handles.find_or_add(_file_id, _session.find_tree(_header));
        return _compound.handle;
    }

    const SmbMessage &_message;
    SmbSession &_session;
    Smb2Compound &_compound;
    StructView _view;
    SmbHeader _header;
    SmbFileId _file_id;
    SmbRequest _request;
};

void read_negotiated(StructView &view, SmbRequest *request, SmbSession &session) {
    session.reporter.dialect = smb_dialect_name(view.u16(68));
    if (!request)
        return;
    request->transaction->server_guid = smb_guid_text(view.bytes(72, smb2_file_id_size));
    request->transaction->max_read_size = view.u32(96);
    request->transaction->max_write_size = view.u32(100);
}

void read_smb2_result(const SmbMessage &message, StructView &view, const SmbHeader &header,
                      SmbRequest &request, SmbSession &session) {
    constexpr uint8_t pipe_share = 2;
    if (header.command == smb2_command::tree_connect) {
        request.transaction->share_type = view.u8(66);
        session.note_tree(*request.transaction, header, view.u8(66) == pipe_share);
    } else if (header.command == smb2_command::create) {
        session.note_created(request, SmbFileId(view.bytes(128, smb2_file_id_size)),
                             view.bytes(72, 32), view.u64(112));
    } else if (header.command == smb2_command::read) {
        session.pass_data(message, header, view.u8(66),
                          {request.handle, request.offset, view.u32(68), false});
    } else if (header.command == smb2_command::ioctl && request.handle != 0) {
        session.pass_data(message, header, view.u32(96), {request.handle, 0, view.u32(100), true});
    }
}

void read_smb2_response(const SmbMessage &message, SmbSession &session) {
    constexpr uint16_t error_body_size = 9;
    StructView view(message.head);
    SmbHeader header = smb2_header_of(view);
    const uint32_t status = view.u32(8);
    header.status = status;
    SmbRequest *request = session.find_request(header);
    if (header.command == smb2_command::negotiate && status == nt_status::success)
        read_negotiated(view, request, session);
    if (!request)
        return;
    if (status == nt_status::pending) { // an interim response, which the real one follows
        if (request->transaction)
            request->transaction->header.status = status;
        return;
    }
    if (header.command != smb2_command::tree_connect)
        header.tree_id = request->tree_id;
    if (header.command == smb2_command::session_setup)
        request->transaction->header.session_id = header.session_id;
    const bool is_success = status == nt_status::success || (status == nt_status::buffer_overflow &&
                                                             view.u16(64) != error_body_size);
    if (is_success)
        read_smb2_result(message, view, header, *request, session);
    else if (header.command == smb2_command::read && status == nt_status::end_of_file)
        session.handles.note_end_of_file(request->handle, request->offset);
    if (view.overran())
        session.reporter.report_malformed();
    session.complete(header, is_success);
}

} // namespace

bool is_smb2_response(Bytes header) {
    return (header[16] & 1) != 0;
}

size_t smb2_head_size(Bytes header) {
    // These commands have buffers whose offsets and lengths have 16 bits. The others need their
    // fixed fields, and enough of their data to show whether that is DCERPC.
    constexpr size_t with_buffers = 132 << 10, with_fixed_fields = 144;
    switch (header.load<uint16_t>(12)) {
    case smb2_command::negotiate:
    case smb2_command::session_setup:
    case smb2_command::tree_connect:
    case smb2_command::create:
    case smb2_command::set_info:
        return with_buffers;
    default:
        return with_fixed_fields;
    }
}

void read_smb2(const SmbMessage &message, SmbSession &session, Smb2Compound &compound) {
    if (message.direction == to_server)
        Smb2RequestReader(message, session, compound).read();
    else
        read_smb2_response(message, session);
}

} // namespace weir::proto
