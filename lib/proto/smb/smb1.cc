// The header of SMB 1, its strings, and its chains of AndX commands.
#include "proto/smb/smb1.hh"

#include "base/utf16.hh"
#include "proto/smb/commands.hh"

namespace weir::proto {
namespace {

constexpr size_t smb1_header_size = 32;

bool is_andx(uint16_t command) {
    using namespace smb1_command;
    return command == locking_andx || command == open_andx || command == read_andx ||
           command == write_andx || command == session_setup_andx || command == logoff_andx ||
           command == tree_connect_andx || command == nt_create_andx;
}

} // namespace

Smb1Command::Smb1Command(const SmbMessage &whole, size_t at)
    : message(whole), view(whole.head), word_count(view.u8(at)), position(at + 3 + 2 * word_count),
      is_unicode((view.u16(10) & 0x8000) != 0), _words_at(at + 1) {
    constexpr uint16_t nt_status_flag = 0x4000;
    header.version = 1;
    header.tree_id = view.u16(24);
    header.session_id = view.u16(28);
    header.message_id = view.u16(30);
    if (message.direction == to_client) {
        header.status = view.u32(5);
        header.is_dos_status = (view.u16(10) & nt_status_flag) == 0;
    }
}

std::string Smb1Command::byte_string() {
    std::string_view rest = message.head.after(position).text();
    std::string text(ascii::take_until(rest, '\0'));
    position += text.size() + 1;
    return text;
}

std::string Smb1Command::string() {
    if (!is_unicode)
        return byte_string();
    position += position % 2;
    const Bytes rest = message.head.after(position);
    size_t size = 0;
    while (size + 2 <= rest.size && rest.load<uint16_t>(size) != 0)
        size += 2;
    position += size + 2;
    return utf8_of_utf16(rest.first(size));
}

std::string Smb1Command::marked_string() {
    ++position;
    return string();
}

bool is_smb1_response(Bytes opening) {
    return (opening[9] & 0x80) != 0;
}

size_t smb1_head_size(Bytes opening) {
    // Offsets and lengths have 16 bits, except the length of a read or a write. If nothing is chained
    // to one of those, its data need not wait for the end of the message.
    constexpr size_t with_buffers = 132 << 10, with_fixed_fields = 128;
    const bool has_data =
        opening[4] == smb1_command::read_andx || opening[4] == smb1_command::write_andx;
    return has_data && opening[33] == smb1_command::none ? with_fixed_fields : with_buffers;
}

// Old servers let a chain point backwards, so only its length stops a loop.
void read_smb1(const SmbMessage &message, SmbSession &session) {
    constexpr unsigned longest_chain = 32;
    SmbHandleNumber chain_handle = 0;
    uint8_t code = message.head[4];
    size_t at = smb1_header_size;
    for (unsigned length = 0; length < longest_chain; ++length) {
        Smb1Command command(message, at);
        command.header.command = code;
        if (command.view.overran())
            return session.reporter.report_malformed();
        if (message.direction == to_server)
            read_smb1_request(command, session, chain_handle);
        else
            read_smb1_response(command, session);
        if (command.view.overran())
            return session.reporter.report_malformed();
        if (!is_andx(code) || command.word_count < 2)
            return;
        code = command.u16(0) & 0xFF;
        at = command.u16(2);
        if (code == smb1_command::none || at == 0)
            return;
    }
    session.reporter.report_oversized();
}

} // namespace weir::proto
