#include "proto/ssh/stream.hh"

#include "base/ascii.hh"
#include "proto/ssh/messages.hh"

namespace weir::proto {
namespace {

/// The last six bytes of `bytes`.
struct PacketHeader {
    static constexpr uint8_t size = 6;
    static constexpr uint8_t kexinit = 20, newkeys = 21, last_transport_type = 49;

    explicit PacketHeader(uint64_t bytes) : length(bytes >> 16), padding(bytes >> 8), type(bytes) {}

    bool is_valid() const { return length >= padding + 2U; }
    bool is_newkeys() const { return type == newkeys && length == padding + 2U; }
    /// Whether it keeps every rule of RFC 4253 for packets in the clear, as ciphertext hardly does.
    bool is_exact() const {
        return is_valid() && length <= SshStream::longest_packet && length % 8 == 4 &&
               padding >= 4 && type != 0 && type <= last_transport_type;
    }

    uint32_t length; ///< of what follows it
    uint8_t padding;
    uint8_t type;
};

} // namespace

SshStream::Found SshStream::read(std::string_view &input, bool allows_greeting, Pool &pool) {
    switch (_stage) {
    case Stage::prefix:
        return read_prefix(input, allows_greeting, pool);
    case Stage::greeting:
        return allows_greeting ? read_greeting(input) : stop_at(Found::no_banner);
    case Stage::banner:
        return read_banner(input, pool);
    case Stage::header:
        return read_header(input, pool);
    default:
        return read_body(input, pool);
    }
}

SshStream::Found SshStream::read_prefix(std::string_view &input, bool allows_greeting, Pool &pool) {
    if (has_greeting() && !allows_greeting)
        return stop_at(Found::no_banner);
    if (input.front() != SshBanner::prefix[_matched]) {
        _greeting_size += std::exchange(_matched, 0);
        _stage = Stage::greeting;
        return Found::nothing;
    }
    input.remove_prefix(1);
    if (++_matched == SshBanner::prefix.size()) {
        _matched = 0;
        _stage = Stage::banner;
        pool.acquire(_message).clear();
    }
    return Found::nothing;
}

SshStream::Found SshStream::read_greeting(std::string_view &input) {
    while (!input.empty() && _stage == Stage::greeting) {
        const char byte = ascii::take(input, 1).front();
        if (byte == '\0')
            return stop_at(Found::no_banner);
        if (++_greeting_size > longest_greeting)
            return stop_at(Found::oversized);
        if (byte == '\n')
            _stage = Stage::prefix;
    }
    return Found::nothing;
}

SshStream::Found SshStream::read_banner(std::string_view &input, Pool &pool) {
    const std::string_view piece = ascii::take(input, input.find('\n'));
    if (CowBuffer *line = pool.find(_message)) {
        const size_t room = longest_banner - SshBanner::prefix.size() - line->size();
        line->append(piece.substr(0, room));
        _is_banner_cut |= piece.size() > room;
    }
    if (ascii::take(input, 1).empty())
        return Found::nothing;
    _stage = Stage::header;
    _has_banner = true;
    _is_guessing = false;
    return _is_banner_cut ? Found::long_banner : Found::banner;
}

SshStream::Found SshStream::read_header(std::string_view &input, Pool &pool) {
    _header = _header << 8 | static_cast<uint8_t>(ascii::take(input, 1).front());
    if (++_matched < PacketHeader::size)
        return Found::nothing;
    _matched = 0;
    const PacketHeader header(_header);
    // A length whose first byte is not 0 is text, such as a server's "Protocol mismatch."
    if (!(_is_guessing ? header.is_exact() : header.is_valid()) || header.length >> 24 != 0)
        return stop_at(Found::malformed);
    if (header.length > longest_packet)
        return stop_at(Found::oversized);
    if (header.type == PacketHeader::kexinit && !std::exchange(_has_kexinit, true))
        pool.acquire(_message).clear();
    _body_left = header.length - 2;
    _stage = Stage::body;
    if (_body_left == 0)
        return advance_body(0);
    return std::exchange(_is_after_gap, false) ? Found::resumed : Found::nothing;
}

SshStream::Found SshStream::read_body(std::string_view &input, Pool &pool) {
    const std::string_view piece = ascii::take(input, _body_left);
    const uint32_t padding = PacketHeader(_header).padding;
    if (CowBuffer *payload = pool.find(_message); payload && _body_left > padding)
        payload->append(piece.substr(0, _body_left - padding));
    return advance_body(piece.size());
}

SshStream::Found SshStream::advance_body(uint32_t count) {
    _body_left -= count;
    if (_body_left != 0)
        return Found::nothing;
    _stage = PacketHeader(_header).is_newkeys() ? Stage::encrypted : Stage::header;
    return _message ? Found::kexinit : Found::nothing;
}

SshStream::Found SshStream::stop_at(Found fault) {
    stop();
    return fault;
}

std::optional<std::string_view> SshStream::message(const Pool &pool) const {
    const CowBuffer *found = pool.find(_message);
    return found ? std::optional(found->text()) : std::nullopt;
}

void SshStream::keep_message(Pool &pool) const {
    if (CowBuffer *unfinished = pool.find(_message)) {
        unfinished->keep();
        pool.touch(_message);
    }
}

void SshStream::skip(uint64_t gap, std::string_view next, Pool &pool) {
    drop_message(pool);
    if (_stage == Stage::body && gap <= _body_left) {
        advance_body(gap);
    } else if (_stage <= Stage::greeting && next.substr(0, 1) == SshBanner::prefix.substr(0, 1)) {
        // What was lost may be a greeting or a proxy's reply, with the banner after it.
        _stage = Stage::prefix;
        _matched = 0;
        _is_guessing = true;
    } else if (is_reading()) {
        resync(pool);
    }
}

void SshStream::resync(Pool &pool) {
    drop_message(pool);
    _stage = Stage::header;
    _matched = 0;
    _is_guessing = _is_after_gap = true;
}

} // namespace weir::proto
