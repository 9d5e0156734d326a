// Reads ASN.1 in DER, without copying it.
#pragma once

#include <optional>

#include "weir/bytes.hh"

namespace weir::base {

/// One element. Asking an absent one for its parts gives absent ones, so one check serves a whole
/// path. Lengths may have more bytes than they need, as in BER.
class DerElement {
  public:
    static constexpr uint8_t integer_tag = 0x02, octet_string_tag = 0x04, oid_tag = 0x06,
                             sequence_tag = 0x30;
    static constexpr uint8_t application_tag(unsigned number) { return 0x60 | number; }
    static constexpr uint8_t context_tag(unsigned number) { return 0xA0 | number; }

    struct Header {
        size_t size;         ///< of the tag and the length
        size_t content_size; ///< as declared
    };
    /// Empty unless the bytes begin with a tag and a definite length of under 4 GB.
    static std::optional<Header> header_of(Bytes bytes) {
        if (bytes.size < 2 || bytes[1] == 0x80)
            return std::nullopt;
        if (bytes[1] < 0x80)
            return Header{2, bytes[1]};
        Header header{2 + size_t{bytes[1] & 0x7FU}, 0};
        for (const uint8_t byte : bytes.first(header.size).after(2))
            if ((header.content_size = header.content_size << 8 | byte) > UINT32_MAX)
                return std::nullopt;
        return header.size <= bytes.size ? std::optional(header) : std::nullopt;
    }

    DerElement() = default;
    /// The first element of these bytes. It is absent unless it is whole.
    explicit DerElement(Bytes bytes) {
        const std::optional<Header> header = header_of(bytes);
        if (!header || header->content_size > bytes.size - header->size)
            return;
        _tag = bytes[0];
        _content = bytes.after(header->size).first(header->content_size);
        _rest = bytes.after(header->size + header->content_size);
    }

    explicit operator bool() const { return _tag != 0; }
    uint8_t tag() const { return _tag; }
    Bytes content() const { return _content; }
    /// The bytes that follow it.
    Bytes rest() const { return _rest; }

    DerElement first() const { return DerElement(_content); }
    DerElement next() const { return DerElement(_rest); }
    /// In a sequence, the value with the explicit tag `[number]`.
    DerElement member(unsigned number) const {
        DerElement part = _tag == sequence_tag ? first() : DerElement();
        while (part && part._tag != context_tag(number))
            part = part.next();
        return part.first();
    }
    /// The lowest 32 bits of an integer.
    std::optional<int32_t> integer() const {
        if (_tag != integer_tag || _content.empty())
            return std::nullopt;
        uint32_t value = _content[0] < 0x80 ? 0 : UINT32_MAX;
        for (const uint8_t byte : _content)
            value = value << 8 | byte;
        return static_cast<int32_t>(value);
    }

  private:
    uint8_t _tag = 0;
    Bytes _content;
    Bytes _rest;
};

} // namespace weir::base
