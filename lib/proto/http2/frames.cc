#include "proto/http2/frames.hh"

#include <algorithm>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

/// So many usual frames in a row are taken as proof that a search has found the framing.
constexpr uint8_t frames_for_certainty = 4;

uint8_t defined_flags(uint8_t type) {
    switch (type) {
    case Http2Frame::data:
        return Http2Frame::end_stream | Http2Frame::padded;
    case Http2Frame::headers:
        return Http2Frame::end_stream | Http2Frame::end_headers | Http2Frame::padded |
               Http2Frame::has_priority;
    case Http2Frame::settings:
    case Http2Frame::ping:
        return Http2Frame::ack;
    case Http2Frame::push_promise:
        return Http2Frame::end_headers | Http2Frame::padded;
    case Http2Frame::continuation:
        return Http2Frame::end_headers;
    default:
        return 0;
    }
}

} // namespace

bool Http2Frame::is_valid() const {
    switch (type) {
    case data:
    case headers:
    case push_promise:
    case continuation:
        return stream != 0;
    case priority:
        return stream != 0 && length == priority_size;
    case rst_stream:
        return stream != 0 && length == 4;
    case settings:
        return stream == 0 && length % setting_size == 0 && (!has(ack) || length == 0);
    case ping:
        return stream == 0 && length == 8;
    case goaway:
        return stream == 0 && length >= 8;
    case window_update:
        return length == 4;
    default:
        return true;
    }
}

void Http2FrameReader::start(Start start) {
    *this = {};
    _start = start;
    if (start == Start::search)
        search();
}

void Http2FrameReader::search() {
    _state = State::search;
    _doubt = frames_for_certainty;
    _filled = 0;
}

Http2FrameReader::Found Http2FrameReader::read(std::string_view &input) {
    if (_state == State::first_byte && !input.empty()) {
        const bool has_preface =
            _start == Start::preface || (_start == Start::either && input.front() != '\0');
        _state = has_preface ? State::preface : State::header;
        _doubt = _start == Start::either && !has_preface ? frames_for_certainty : 0;
    }
    switch (_state) {
    case State::preface:
        return read_preface(input);
    case State::header:
    case State::search:
        return read_header(input);
    case State::pad_length:
    case State::payload:
        return read_payload(input);
    default:
        return Found::nothing;
    }
}

Http2FrameReader::Found Http2FrameReader::read_preface(std::string_view &input) {
    for (; _filled < Http2Frame::preface.size(); ++_filled, input.remove_prefix(1)) {
        if (input.empty())
            return Found::nothing;
        if (input.front() != Http2Frame::preface[_filled]) {
            search();
            return Found::other;
        }
    }
    _filled = 0;
    _state = State::header;
    _has_frames = true;
    return Found::preface;
}

bool Http2FrameReader::fill_header(std::string_view &input) {
    if (_state == State::search && _filled == 0)
        ascii::take(input, input.find('\0')); // the first byte of a usual length
    const std::string_view piece = ascii::take(input, _header.size() - _filled);
    std::copy(piece.begin(), piece.end(), _header.begin() + _filled);
    _filled += piece.size();
    if (_filled < _header.size())
        return false;
    const Bytes bytes{_header.data(), _header.size()};
    _frame = {bytes.be32(0) >> 8, Http2Frame::be31(bytes, 5), bytes[3], bytes[4]};
    return true;
}

/// Whether the frame is one that ordinary peers send. Few other bytes look like that.
bool Http2FrameReader::is_usual() const {
    constexpr uint32_t default_frame_size = 16'384;
    const bool is_searched = _state == State::search;
    return _frame.is_valid() && _frame.type <= Http2Frame::continuation && _header[5] == 0 &&
           (_frame.flags & ~defined_flags(_frame.type)) == 0 &&
           _frame.length <= (is_searched ? default_frame_size : UINT16_MAX) &&
           (!is_searched || (_frame.length != 0 && _frame.type != Http2Frame::continuation));
}

bool Http2FrameReader::may_be_first() const {
    if (_start == Start::settings)
        return _frame.type == Http2Frame::settings && _frame.is_valid();
    return _start == Start::frame || is_usual();
}

Http2FrameReader::Found Http2FrameReader::read_header(std::string_view &input) {
    while (fill_header(input)) {
        const bool is_first = !_has_frames && _state == State::header;
        const bool is_other = is_first && !may_be_first();
        if (!is_other && (_doubt == 0 || is_usual())) {
            _doubt -= _doubt != 0;
            _filled = _padding = 0;
            _left = _frame.length;
            _has_frames = true;
            const bool is_padded =
                (_frame.flags & defined_flags(_frame.type) & Http2Frame::padded) != 0;
            _state = is_padded && _left != 0 ? State::pad_length : State::payload;
            return Found::header;
        }
        const bool was_searching = _state == State::search;
        search();
        const auto *next = std::find(_header.cbegin() + 1, _header.cend(), 0);
        _filled = std::copy(next, _header.cend(), _header.begin()) - _header.begin();
        if (!was_searching)
            return is_other ? Found::other : Found::lost;
    }
    return Found::nothing;
}

Http2FrameReader::Found Http2FrameReader::read_payload(std::string_view &input) {
    if (_state == State::pad_length && !input.empty()) {
        const uint8_t padding = ascii::take(input, 1).front();
        _state = State::payload;
        if (padding > --_left)
            return Found::bad_padding;
        _padding = padding;
    }
    if (_left > _padding) {
        _content = ascii::take(input, _left - _padding);
        _left -= _content.size();
        return _content.empty() ? Found::nothing : Found::content;
    }
    _left -= ascii::take(input, _left).size();
    if (_left != 0)
        return Found::nothing;
    _state = State::header;
    return Found::end;
}

Http2FrameReader::Loss Http2FrameReader::skip(uint64_t count) {
    if (_state != State::payload || count > _left) {
        const bool has_content = _state == State::payload && _left > _padding;
        search();
        return {has_content ? _left - _padding : 0, true};
    }
    const uint64_t content = std::min<uint64_t>(count, _left - std::min<uint32_t>(_left, _padding));
    _left -= count;
    return {content, false};
}

} // namespace weir::proto
