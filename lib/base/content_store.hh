// Where the contents of extracted files go. `proto` calls it, and `output` implements it.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "weir/bytes.hh"

namespace weir::base {

using Sha256 = std::array<uint8_t, 32>;

enum class StoreResult : uint8_t { stored, disk_cap, file_cap, queue_full, write_failed };

/// Takes one content. If it is destroyed without `commit`, nothing of the content remains.
class ContentWriter {
  public:
    virtual ~ContentWriter() = default;

    virtual void add(Bytes bytes) = 0;
    /// The content is whole, and has this digest. It is the last call.
    virtual StoreResult commit(const Sha256 &digest) = 0;
};

/// One engine's store. It must outlive its writers. No call of either throws.
class ContentStore {
  public:
    virtual ~ContentStore() = default;

    virtual std::unique_ptr<ContentWriter> open() = 0;
    /// See `Subscriber::flush`.
    virtual void flush() = 0;
};

} // namespace weir::base
