#include "proto/mime/entity.hh"

#include <utility>

#include "base/ascii.hh"
#include "proto/mime/parameters.hh"

namespace weir::proto {

/// Starts a child at each boundary. What precedes the first one or follows the last is in no part.
class MimeEntity::PartSplitter final : public MultipartReader::Handler {
  public:
    PartSplitter(MimeEntity &parent, MimeEntity::Handler &handler)
        : _parent(parent), _handler(handler) {}

    void on_content(std::string_view bytes) override {
        if (_parent._child)
            _parent._child->read(bytes, _handler);
    }
    void on_boundary() override {
        _parent.finish_child(true, _handler);
        if (!_parent._parts->is_closed())
            _parent._child = std::make_unique<MimeEntity>(_parent._depth + 1, _parent._is_digest);
    }
    void on_part_head(const MultipartReader &) override {}

  private:
    MimeEntity &_parent;
    MimeEntity::Handler &_handler;
};

void MimeEntity::read(std::string_view input, Handler &handler) {
    if (!_is_in_body && _head.read(input))
        begin_body(handler);
    if (_is_in_body)
        decode(input, handler);
}

void MimeEntity::begin_body(Handler &handler) {
    _is_in_body = true;
    const std::string_view declared = _head.value(MimeHead::type);
    const std::string_view type = without_parameters(declared);
    const bool is_message = ascii::starts_with(type, "message/rfc822") ||
                            ascii::same(type, "message/global") || (type.empty() && _is_in_digest);
    const std::string boundary = ascii::starts_with(type, "multipart/")
                                     ? extended_parameter(declared, "boundary").value_or("")
                                     : "";
    const bool is_beyond_limit = (_depth == deepest && (is_message || !boundary.empty())) ||
                                 boundary.size() > MultipartReader::longest_boundary;
    if (is_beyond_limit || _head.is_oversized())
        handler.on_limit();
    if (!is_beyond_limit && is_message)
        _child = std::make_unique<MimeEntity>(_depth + 1);
    else if (!is_beyond_limit && !boundary.empty())
        _parts = std::make_unique<MultipartReader>(boundary, MultipartReader::Style::mail);
    _is_digest = ascii::same(type, "multipart/digest");
    if (!_parts) // mail readers ignore the coding that a multipart declares
        _decoder = TransferDecoder(TransferDecoder::coding_of(_head.value(MimeHead::encoding)));
    handler.on_head(_depth, _head, !_parts && !_child);
    decode(_head.stray_text(), handler);
}

void MimeEntity::decode(std::string_view input, Handler &handler) {
    if (_is_out_of_step) {
        ascii::take(input, input.find('\n'));
        _is_out_of_step = input.empty();
    }
    if (_decoder.coding() == TransferDecoder::Coding::none)
        return pass_on(ascii::bytes_of(input), handler);
    std::vector<uint8_t> decoded;
    decoded.reserve(input.size());
    _decoder.add(input, decoded);
    pass_on({decoded.data(), decoded.size()}, handler);
}

void MimeEntity::pass_on(Bytes decoded, Handler &handler) {
    if (decoded.empty())
        return;
    const uint64_t gap = std::exchange(_gap, 0);
    handler.on_body(_depth, {decoded, _offset + gap, gap});
    _offset += gap + decoded.size;
    if (_parts) {
        PartSplitter splitter(*this, handler);
        _parts->read(decoded.text(), splitter);
    } else if (_child) {
        _child->read(decoded.text(), handler);
    }
}

void MimeEntity::skip_gap(uint64_t size, Handler &handler) {
    if (!_is_in_body) {
        _has_gap_in_head = true;
        return _head.skip_gap();
    }
    _is_out_of_step = _decoder.coding() == TransferDecoder::Coding::base64;
    _decoder = TransferDecoder(_decoder.coding());
    const uint64_t decoded_size = _is_out_of_step ? size - size / 4 : size;
    _gap += decoded_size;
    if (_parts) {
        PartSplitter splitter(*this, handler);
        _parts->flush(splitter);
    }
    if (_child)
        _child->skip_gap(decoded_size, handler);
}

void MimeEntity::finish(bool is_complete, Handler &handler) {
    if (!_is_in_body)
        begin_body(handler);
    std::vector<uint8_t> decoded;
    _decoder.finish(decoded);
    pass_on({decoded.data(), decoded.size()}, handler);
    if (_parts) {
        PartSplitter splitter(*this, handler);
        _parts->finish(splitter);
    }
    finish_child(is_complete, handler);
    handler.on_end(_depth, is_complete, _gap != 0 || _has_gap_in_head);
}

void MimeEntity::finish_child(bool is_complete, Handler &handler) {
    if (const std::unique_ptr<MimeEntity> child = std::move(_child))
        child->finish(is_complete, handler);
}

size_t MimeEntity::footprint() const {
    constexpr size_t reader_size = sizeof(MultipartReader) + 3 * MultipartReader::longest_boundary;
    return _head.footprint() + (_parts ? reader_size : 0) +
           (_child ? sizeof(MimeEntity) + _child->footprint() : 0);
}

} // namespace weir::proto
