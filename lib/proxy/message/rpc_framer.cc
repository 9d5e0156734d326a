#include "proxy/message/rpc_framer.hh"

#include <netinet/in.h>

namespace weir::proxy {
namespace {

constexpr uint32_t last_fragment_bit = 1U << 31;

/// The message must have that many 32-bit words.
uint32_t word_at(const Slices &bytes, size_t place) {
    std::array<uint32_t, 2> words{};
    bytes.copy_to(reinterpret_cast<char *>(words.data()), 4 * (place + 1));
    return ntohl(words.at(place));
}

} // namespace

bool RpcFramer::read(Direction direction, Slices &input, Slices &message) {
    while (_left != 0 || !_is_last_fragment) {
        if (input.size() < (_left == 0 ? 4U : 1U))
            return false;
        if (_left == 0) {
            const uint32_t mark = word_at(input, 0);
            input.drop(4);
            _left = mark & ~last_fragment_bit;
            _is_last_fragment = (mark & last_fragment_bit) != 0;
            if (message.size() + _left > max_message_size)
                throw std::length_error("an RPC record is too large");
        }
        const size_t size = std::min<size_t>(_left, input.size());
        message.take_from(input, size);
        _left -= size;
    }
    _is_last_fragment = false;
    // The XID is followed by 0 for a call, and by 1 for a reply.
    if (message.size() < 8 || word_at(message, 1) != (direction == Direction::reply ? 1U : 0U))
        throw std::invalid_argument("a record is not an RPC message of its direction");
    return true;
}

void RpcFramer::write(Direction, Slices &message, Slices &output) {
    const uint32_t mark = htonl(last_fragment_bit | message.size());
    output.append({reinterpret_cast<const char *>(&mark), sizeof mark});
    output.take_from(message);
}

std::optional<uint64_t> RpcFramer::id_of(const Slices &message) {
    if (message.size() < 4)
        throw std::invalid_argument("an RPC message has no XID");
    return word_at(message, 0);
}

} // namespace weir::proxy
