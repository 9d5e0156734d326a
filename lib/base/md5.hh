// The digest that fingerprints such as JA3 and HASSH are made with.
#pragma once

#include <openssl/md5.h>

#include <array>
#include <string>

#include "base/ascii.hh"
#include "base/hex.hh"

namespace weir::base {

/// In lower-case hexadecimal. It is inline so that programs which use only the engine need not link
/// with OpenSSL.
inline std::string md5_hex(std::string_view text) {
    std::array<uint8_t, MD5_DIGEST_LENGTH> digest{};
    MD5(ascii::bytes_of(text).data, text.size(), digest.data());
    return hex_of({digest.data(), digest.size()});
}

} // namespace weir::base
