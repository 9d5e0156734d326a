// The parts of XDR (RFC 4506) that NFS uses.
#pragma once

#include <string>

#include "base/ascii.hh"
#include "weir/byte_reader.hh"

namespace weir::proxy {

/// A read past the end gives zeros or nothing, and is remembered.
class XdrReader {
  public:
    explicit XdrReader(std::string_view bytes) : _reader(ascii::bytes_of(bytes)) {}

    uint32_t word() { return _reader.number(4); }
    uint64_t hyper() {
        const uint64_t high = word();
        return high << 32 | word();
    }
    std::string_view fixed(size_t size) { return _reader.bytes(size).text(); }
    std::string_view opaque() {
        const std::string_view bytes = fixed(word());
        fixed(-bytes.size() % 4);
        return bytes;
    }
    /// So many bytes if the next word says that they follow, and else none.
    std::string_view optional(size_t size) { return fixed(word() != 0 ? size : 0); }
    bool overran() const { return _reader.overran(); }

  private:
    FieldReader _reader;
};

class XdrWriter {
  public:
    XdrWriter &word(uint32_t value) {
        for (int shift = 24; shift >= 0; shift -= 8)
            bytes += static_cast<char>(value >> shift);
        return *this;
    }
    XdrWriter &hyper(uint64_t value) { return word(value >> 32).word(value); }
    XdrWriter &fixed(std::string_view text) {
        bytes += text;
        return *this;
    }
    XdrWriter &opaque(std::string_view text) {
        return word(text.size()).fixed(text).fixed({"\0\0\0", -text.size() % 4});
    }
    XdrWriter &optional(std::string_view text) { return word(!text.empty()).fixed(text); }

    std::string bytes;
};

} // namespace weir::proxy
