#include "protocol/inflater.hh"

namespace weir {
namespace {

constexpr uint8_t gzip_magic = 0x1F;
/// The ratio is applied to whole blocks of input, so that packet sizes cannot move the limit.
constexpr uint64_t block_size = 2048;

} // namespace

// Neither byte can begin raw deflate, short of junk in a stored block's padding.
bool Inflater::is_wrapped(uint8_t first_byte) {
    return first_byte == gzip_magic || (first_byte & 0x8F) == Z_DEFLATED;
}

void Inflater::start(uint8_t first_byte, const ParserLimits &limits) {
    constexpr int either_header = 32;
    const int window_bits = is_wrapped(first_byte) ? MAX_WBITS + either_header : -MAX_WBITS;
    const int result =
        _stream.state ? inflateReset2(&_stream, window_bits) : inflateInit2(&_stream, window_bits);
    // The bytes have been passed on by the time that their checksum arrives.
    inflateValidate(&_stream, 0);
    _state = result == Z_OK ? State::running : State::limited;
    _limits = &limits;
    _in = _out = 0;
    _block_end = block_size;
    _gzip = first_byte == gzip_magic;
    _between_members = false;
}

uint64_t Inflater::allowance() const {
    return std::min(_limits->inflate_size, mebibyte + _block_end * _limits->inflate_ratio);
}

size_t Inflater::inflate(std::string_view &input, uint8_t *output, size_t size) {
    size_t filled = 0;
    while (_state == State::running && filled < size) {
        if (_between_members) {
            if (input.empty())
                break;
            _between_members = false;
            if (input.front() != gzip_magic || inflateReset(&_stream) != Z_OK) {
                _state = State::finished;
                break;
            }
        }
        // One byte more than is allowed shows that the limit really cuts something off.
        const size_t room = std::min<uint64_t>(size - filled - 1, allowance() - _out) + 1;
        const size_t offered = std::min<uint64_t>(input.size(), _block_end - _in);
        _stream.next_in = reinterpret_cast<Bytef *>(const_cast<char *>(input.data()));
        _stream.avail_in = offered;
        _stream.next_out = output + filled;
        _stream.avail_out = room;
        const int result = ::inflate(&_stream, Z_NO_FLUSH);
        input.remove_prefix(offered - _stream.avail_in);
        _in += offered - _stream.avail_in;
        _out += room - _stream.avail_out;
        filled += room - _stream.avail_out;

        if (_out > allowance()) {
            _state = State::limited;
            --filled;
        } else if (result == Z_STREAM_END) {
            _between_members = _gzip;
            _state = _gzip ? State::running : State::finished;
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            _state = State::corrupt;
        } else if (_stream.avail_out != 0) {
            if (input.empty())
                break;
            _block_end += block_size;
        }
    }
    return filled;
}

} // namespace weir
