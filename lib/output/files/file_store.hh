// One engine's way into a `ContentDirectory`.
#pragma once

#include "output/files/spool_access.hh"

namespace weir::output {

/// A content waits in memory while it is small, so most reach the disk once, and only if they are
/// new. Larger ones go to the spool piece by piece.
class FileStore final : public ContentStore {
  public:
    /// The most that waits in memory for one content.
    static constexpr size_t buffer_size = 256 << 10;

    /// `memory` is for the buffers of all contents together.
    FileStore(std::shared_ptr<ContentDirectory> directory, std::unique_ptr<SpoolAccess> spool,
              uint64_t memory)
        : _directory(std::move(directory)), _spool(std::move(spool)), _memory_limit(memory) {}

    std::unique_ptr<ContentWriter> open() override;
    void flush() override { _spool->flush(); }

  private:
    class Writer;

    std::shared_ptr<ContentDirectory> _directory;
    std::unique_ptr<SpoolAccess> _spool;
    const uint64_t _memory_limit;
    uint64_t _memory = 0;
    uint64_t _contents = 0;
};

} // namespace weir::output
