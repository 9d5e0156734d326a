// MD5, SHA-1 and SHA-256 of bytes that come in pieces.
#pragma once

#include <openssl/md5.h>
#include <openssl/sha.h>

#include "base/content_store.hh"

namespace weir::base {

/// It allocates nothing, since every open file has three.
class Digest {
  public:
    enum Algorithm : uint8_t { md5, sha1, sha256 };

    explicit Digest(Algorithm algorithm);
    /// The number of bytes in the result.
    size_t size() const;
    void add(Bytes bytes);
    /// It is the last call. A shorter digest is padded with zeros.
    Sha256 finish();

  private:
    union {
        MD5_CTX _md5;
        SHA_CTX _sha1;
        SHA256_CTX _sha256;
    };
    Algorithm _algorithm;
};

} // namespace weir::base
