// Hashes and stores the bytes of one file, as they come in order.
#pragma once

#include "proto/files/record.hh"

struct evp_md_ctx_st;

namespace weir::proto {

class Digest {
  public:
    enum Algorithm : uint8_t { md5, sha1, sha256 };

    /// Throws `std::runtime_error` unless OpenSSL offers every algorithm.
    static void check_algorithms();

    explicit Digest(Algorithm algorithm);
    void add(Bytes bytes);
    /// It is the last call. A shorter digest is padded with zeros.
    Sha256 finish();

  private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st *)> _context;
};

class FileContent {
  public:
    /// Without a store, it only hashes.
    explicit FileContent(ContentStore *store) : _writer(store ? store->open() : nullptr) {}

    void add(Bytes bytes);
    uint64_t size() const { return _size; }
    /// Empty if it has no bytes.
    std::string_view media_type() const;
    /// The file is whole. This stores it, and gives the record its hashes. It is the last call.
    void finish(FileRecord &record);

  private:
    Digest _md5{Digest::md5};
    Digest _sha1{Digest::sha1};
    Digest _sha256{Digest::sha256};
    std::string _first_bytes;
    uint64_t _size = 0;
    std::unique_ptr<ContentWriter> _writer;
};

} // namespace weir::proto
