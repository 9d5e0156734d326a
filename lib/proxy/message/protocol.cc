#include "proxy/message/protocol.hh"

namespace weir::proxy {

Protocol::Traits MessageProtocol::traits(Exchange &x) const {
    Traits traits;
    traits.is_idempotent = traits.may_pipeline = x.meta<Facts>().is_independent;
    traits.is_private = !traits.may_pipeline;
    return traits;
}

std::optional<Slices> MessageReader::read(Direction direction, Slices &input) {
    if (input.empty())
        return std::nullopt;
    const size_t old_size = input.size();
    const bool is_complete = _framer->read(direction, input, _partial);
    if (_partial.size() + (is_complete ? 0 : input.size()) > Framer::max_message_size)
        throw std::length_error("a message is too large");
    if (is_complete && input.size() >= old_size)
        throw std::logic_error("the framer has made a message without taking a byte");
    if (is_complete)
        return std::move(_partial);
    _partial.compact();
    return std::nullopt;
}

} // namespace weir::proxy
