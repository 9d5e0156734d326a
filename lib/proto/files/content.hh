// Hashes and stores the bytes of one file, as they come in order.
#pragma once

#include "base/digest.hh"
#include "proto/files/record.hh"

namespace weir::proto {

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
