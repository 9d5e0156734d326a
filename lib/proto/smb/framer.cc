#include "proto/smb/framer.hh"

#include "proto/record_reader.hh"
#include "proto/smb/smb1.hh"
#include "proto/smb/smb2.hh"

namespace weir::proto {
namespace {

constexpr size_t frame_header_size = 4, signature_size = 4;
constexpr size_t searched_size = 10;

/// Frames of other types set up the session or keep it alive.
bool is_control_frame(uint8_t type) {
    return type >= 0x81 && type <= 0x85;
}

bool may_be_signature(Bytes start) {
    const std::string_view name = start.first(signature_size).after(1).text();
    return start.empty() || (start[0] >= SmbFramer::compressed &&
                             name == std::string_view("SMB").substr(0, name.size()));
}

bool begins_frame(Bytes start) {
    return start[0] == 0 && start[5] == 'S' && may_be_signature(start.after(frame_header_size)) &&
           start.be32(0) >= smb1_opening_size &&
           (start[4] != SmbFramer::smb2 || start.load<uint16_t>(8) == smb2_header_size);
}

} // namespace

bool SmbFramer::may_begin(Bytes start) {
    if (start[0] != 0)
        return is_control_frame(start[0]) && (start.size < 2 || start[1] == 0);
    return start.size < frame_header_size || start.be32(0) == 0 ||
           may_be_signature(start.after(frame_header_size));
}

SmbFramer::Found SmbFramer::read(std::string_view &input) {
    while (true) {
        switch (_step) {
        case Step::search:
            if (!search_for_header(_buffer, searched_size, input, begins_frame))
                return Found::nothing;
            [[fallthrough]];
        case Step::frame:
            if (!fill_buffer(_buffer, frame_header_size, input))
                return Found::nothing;
            if (read_frame_header() == Found::malformed)
                return Found::malformed;
            break;
        case Step::head:
            return read_head(input);
        case Step::head_found:
            _buffer.clear();
            _step = Step::rest;
            [[fallthrough]];
        case Step::rest:
            if (_rest_size == 0) {
                _step = _frame_left == 0 ? Step::frame : Step::head;
                break;
            }
            _found = ascii::bytes_of(ascii::take(input, _rest_size));
            _rest_size -= _found.size;
            return _found.empty() ? Found::nothing : Found::rest;
        }
    }
}

SmbFramer::Loss SmbFramer::skip(uint64_t gap) {
    Loss loss{std::min<uint64_t>(gap, _rest_size), gap > _rest_size};
    _rest_size -= loss.in_rest;
    gap -= loss.in_rest;
    if (gap == 0)
        return loss;
    const size_t to_come = _frame_left - (_step == Step::head ? _buffer.size() : 0);
    _buffer.clear();
    _frame_left = 0;
    _step = gap <= to_come ? Step::rest : Step::search;
    _rest_size = gap <= to_come ? to_come - gap : 0;
    return loss;
}

SmbFramer::Found SmbFramer::read_frame_header() {
    const Bytes header = ascii::bytes_of(_buffer.text());
    const bool is_control = is_control_frame(header[0]) && header[1] == 0;
    if (header[0] != 0 && !is_control)
        return fail();
    const size_t size = header.be32(0) & 0xFFFFFF;
    _buffer.drop_front(frame_header_size);
    _rest_size = is_control ? size : 0;
    _frame_left = size - _rest_size;
    _step = _frame_left == 0 ? Step::rest : Step::head;
    return Found::nothing;
}

SmbFramer::Found SmbFramer::read_head(std::string_view &input) {
    // Bytes are taken in stages, each of which says how many the next one needs.
    const auto has = [&](size_t size) { return fill_buffer(_buffer, size, input); };
    const auto start = [&] { return ascii::bytes_of(_buffer.text()); };
    if (_frame_left < signature_size)
        return fail();
    if (!has(signature_size))
        return Found::nothing;
    const uint8_t kind = start()[0];
    size_t head_size = kind == smb1   ? smb1_opening_size
                       : kind == smb2 ? smb2_header_size
                                      : searched_size;
    if (!may_be_signature(start()) || _frame_left < head_size)
        return fail();
    if (!has(head_size))
        return Found::nothing;

    _message_size = _frame_left;
    if (kind == smb1) {
        head_size = smb1_head_size(start());
    } else if (kind == smb2) {
        head_size = smb2_head_size(start());
        if (const size_t next = start().load<uint32_t>(20); next != 0)
            _message_size = next;
        if (_message_size < smb2_header_size || _message_size > _frame_left) {
            _buffer.clear();
            return fail();
        }
    }
    if (!has(std::min(head_size, _message_size)))
        return Found::nothing;
    _found = start();
    _rest_size = _message_size - _found.size;
    _frame_left -= _message_size;
    _step = Step::head_found;
    return Found::head;
}

SmbFramer::Found SmbFramer::fail() {
    _frame_left = 0;
    _step = Step::search;
    return Found::malformed;
}

} // namespace weir::proto
