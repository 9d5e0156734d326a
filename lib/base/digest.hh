// MD5, SHA-1 and SHA-256 of bytes that come in pieces.
#pragma once

#include <memory>

#include "base/content_store.hh"

struct evp_md_ctx_st;

namespace weir::base {

class Digest {
  public:
    enum Algorithm : uint8_t { md5, sha1, sha256 };

    /// Throws `std::runtime_error` unless OpenSSL offers every algorithm.
    static void check_algorithms();

    explicit Digest(Algorithm algorithm);
    /// The number of bytes in the result.
    size_t size() const;
    void add(Bytes bytes);
    /// It is the last call. A shorter digest is padded with zeros.
    Sha256 finish();

  private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st *)> _context;
};

} // namespace weir::base
