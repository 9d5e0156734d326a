// The commands of SMB 1 clients.
#include "base/utf16.hh"
#include "proto/smb/commands.hh"
#include "proto/smb/security_blob.hh"
#include "proto/smb/smb1.hh"

namespace weir::proto {
namespace {

class Smb1RequestReader {
  public:
    Smb1RequestReader(Smb1Command &command, SmbSession &session, SmbHandleNumber &chain_handle)
        : _command(command), _header(command.header), _session(session),
          _chain_handle(chain_handle) {}

    void read() {
        if (!read_file_command())
            read_other_command();
        if (_request.effect == Effect::opens)
            _chain_handle = _request.handle;
        if (!_expects_response)
            _session.log_unanswered(std::move(_request));
        else if (_request.transaction || _request.handle != 0)
            _session.add_request(_header, std::move(_request));
    }

  private:
    using Effect = SmbRequest::Effect;

    /// Returns whether it opens, reads, writes or closes a file.
    bool read_file_command() {
        switch (_header.command) {
        case smb1_command::nt_create_andx:
            _session.create(_request, _header, _command.string(), _command.u32(35),
                            _command.u32(39));
            return true;
        case smb1_command::open_andx:
            _session.open(_request, _header, _command.string());
            return true;
        case smb1_command::open:
        case smb1_command::create:
        case smb1_command::create_new:
            _session.open(_request, _header, _command.marked_string());
            return true;
        case smb1_command::read_andx:
            expect_data(4, long_offset(6, _command.word_count == 12 ? 20 : 0));
            return true;
        case smb1_command::read:
        case smb1_command::lock_and_read:
            expect_data(0, _command.u32(4));
            break;
        case smb1_command::write_andx:
            read_write_andx();
            return true;
        case smb1_command::write:
        case smb1_command::write_and_unlock:
            read_old_write(3);
            break;
        case smb1_command::write_and_close:
            read_old_write(1);
            [[fallthrough]];
        case smb1_command::close:
            _request.effect = Effect::closes;
            _request.handle = known_handle(_command.file_id(0));
            break;
        default:
            return false;
        }
        record();
        return true;
    }

    void read_other_command() {
        switch (_header.command) {
        case smb1_command::negotiate:
            return read_negotiate();
        case smb1_command::session_setup_andx:
            return read_session_setup();
        case smb1_command::tree_connect_andx:
            return read_tree_connect();
        case smb1_command::tree_disconnect:
            _request.effect = Effect::disconnects;
            break;
        case smb1_command::create_directory:
        case smb1_command::delete_directory:
            record().directory = _command.marked_string();
            break;
        case smb1_command::delete_file:
            record().filename = _command.marked_string();
            break;
        case smb1_command::rename:
            record().old_name = _command.marked_string();
            record().new_name = _command.marked_string();
            record().fuid = "";
            break;
        case smb1_command::trans:
            return read_trans();
        case smb1_command::trans2:
            return read_trans2();
        case smb1_command::trans_secondary:
            read_trans_secondary();
            [[fallthrough]];
        case smb1_command::trans2_secondary:
        case smb1_command::nt_trans_secondary:
        case smb1_command::nt_cancel:
        case smb1_command::locking_andx: // it is not answered if it only gives up an oplock
            _expects_response = false;
            break;
        default:
            break;
        }
        record();
    }

    void read_negotiate() {
        SmbTransaction &transaction = record();
        transaction.header.session_id = transaction.header.tree_id = 0;
        transaction.server_guid = "";
        while (++_command.position < _command.message.head.size) // each follows a format byte
            transaction.client_dialects.push_back(_command.byte_string());
    }

    void read_session_setup() {
        constexpr size_t with_blob = 12, with_two_passwords = 13;
        const size_t secret_size = _command.u16(14);
        if (_command.word_count == with_blob)
            read_security_blob(_command.message.head.after(_command.position).first(secret_size),
                               record());
        _command.position += secret_size;
        if (_command.word_count == with_two_passwords)
            _command.position += _command.u16(16);
        if (_command.word_count != with_blob) { // the account and its domain
            _command.string();
            _command.string();
        }
        record().client_os = _command.string();
        record().client_software = _command.string();
    }

    // Suricata drops the path's first backslash, and the rules that are written for it expect that.
    void read_tree_connect() {
        _command.position += _command.u16(6); // a password
        std::string path = _command.string();
        if (ascii::starts_with(path, "\\\\"))
            path.erase(0, 1);
        _session.connect_tree(_request, _header, std::move(path));
        record().requested_service = _command.byte_string();
    }

    void expect_data(size_t file_id_at, uint64_t offset) {
        _request.effect = Effect::reads;
        _request.handle = handle(file_id_at);
        _request.offset = offset;
    }

    void read_write_andx() {
        constexpr uint16_t starts_raw_message = 0x0C;
        size_t data_at = _command.u16(22);
        size_t size = size_t{_command.u16(18)} << 16 | _command.u16(20);
        if (data_at + size > _command.message.size) // the upper half was once a reserved field
            size &= 0xFFFF;
        const SmbTree *tree = _session.find_tree(_header);
        if ((_command.u16(14) & starts_raw_message) == starts_raw_message && size >= 2 && tree &&
            tree->is_pipe) { // the data begins with the length of the pipe's message
            data_at += 2;
            size -= 2;
        }
        const uint64_t offset = long_offset(6, _command.word_count == 14 ? 24 : 0);
        _session.write(_request, _command.message, _header, data_at,
                       {handle(4), offset, size, false});
    }

    /// One without data sets the size of the file.
    void read_old_write(size_t prefix_size) {
        const SmbHandles::Piece piece{handle(0), _command.u32(4), _command.u16(2), false};
        if (piece.size == 0)
            _session.handles.set_size(piece.handle, piece.offset);
        _session.write(_request, _command.message, _header, _command.position + prefix_size, piece);
    }

    /// The request's `offset` counts the data that it has had.
    void read_trans() {
        enum : uint16_t {
            raw_read = 0x11,
            transact = 0x26,
            raw_write = 0x31,
            read_pipe = 0x36,
            write_pipe
        };
        constexpr size_t with_file_id = 16;
        const uint16_t function = _command.word_count == with_file_id ? _command.u16(28) : 0;
        if (function != transact && function != raw_read && function != read_pipe &&
            function != raw_write && function != write_pipe)
            return;
        _request.effect = Effect::exchanges;
        _request.handle = handle(30);
        _request.offset = _command.u16(22);
        _session.pass_data(_command.message, _header, _command.u16(24),
                           {_request.handle, 0, _command.u16(22), true});
    }

    void read_trans_secondary() {
        SmbHeader primary = _header;
        primary.command = smb1_command::trans;
        SmbRequest *request = _session.find_request(primary);
        const size_t size = _command.u16(10);
        if (!request || size == 0)
            return;
        if (_command.u16(14) != request->offset) // a server may put the parts in order
            _session.reporter.report_malformed();
        request->offset += size;
        _session.pass_data(_command.message, primary, _command.u16(12),
                           {request->handle, 0, size, true});
    }

    void read_trans2() {
        enum : uint16_t { set_path = 6, set_file = 8 };
        const uint16_t function = _command.word_count > 14 ? _command.u16(28) : 0;
        if (function != set_path && function != set_file)
            return;
        // A request in several parts may lack any of these fields, which is no fault.
        const Bytes head = _command.message.head;
        StructView parameters(head.after(_command.u16(20)).first(_command.u16(18)));
        const Bytes data = head.after(_command.u16(24)).first(_command.u16(22));
        if (function == set_file) {
            const SmbFileId id(parameters.bytes(0, 2));
            return read_set_info(parameters.u16(2), data, id,
                                 _session.handles.name_of(known_handle(id)));
        }
        std::string path = text_of(parameters.all().after(6));
        read_set_info(parameters.u16(0), data, {}, std::move(path));
    }

    void read_set_info(uint16_t level, Bytes data, const SmbFileId &id, std::string name) {
        enum : uint16_t {
            old_disposition = 0x102,
            old_end_of_file = 0x104,
            rename = 1010,
            disposition = 1013,
            end_of_file = 1020
        };
        StructView view(data);
        if ((level == end_of_file || level == old_end_of_file) && data.size >= sizeof(uint64_t)) {
            _session.handles.set_size(known_handle(id), view.u64(0));
        } else if (level == rename && !data.empty()) {
            record().old_name = std::move(name);
            record().new_name = text_of(view.bytes(12, view.u32(8)));
            record().fuid = id.text();
        } else if ((level == disposition || level == old_disposition) && !data.empty()) {
            record().filename = name.empty() ? "<share_root>" : std::move(name);
            record().deletes_on_close = (data[0] & 1) != 0;
            record().subcommand = id.size == 0 ? "SET_PATH_INFO" : "SET_FILE_INFO";
            record().fuid = id.text();
        }
    }

    std::string text_of(Bytes bytes) const {
        std::string_view text = bytes.text();
        return _command.is_unicode ? utf8_of_utf16(bytes)
                                   : std::string(ascii::take_until(text, '\0'));
    }
    /// `high_at` is 0 if the offset has only 32 bits.
    uint64_t long_offset(size_t low_at, size_t high_at) {
        return (high_at == 0 ? 0 : uint64_t{_command.u32(high_at)} << 32) | _command.u32(low_at);
    }
    SmbTransaction &record() { return _session.record(_request, _header); }
    SmbHandleNumber known_handle(const SmbFileId &id) const {
        return _chain_handle != 0 ? _chain_handle : _session.handles.find(id);
    }
    SmbHandleNumber handle(size_t file_id_at) {
        if (_chain_handle != 0)
            return _chain_handle;
        return _session.handles.find_or_add(_command.file_id(file_id_at),
                                            _session.find_tree(_header));
    }

    Smb1Command &_command;
    const SmbHeader &_header;
    SmbSession &_session;
    SmbHandleNumber &_chain_handle;
    SmbRequest _request;
    bool _expects_response = true;
};

} // namespace

void read_smb1_request(Smb1Command &command, SmbSession &session, SmbHandleNumber &chain_handle) {
    Smb1RequestReader(command, session, chain_handle).read();
}

} // namespace weir::proto
