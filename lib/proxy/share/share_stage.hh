// The stage of ShareChunks.
#pragma once

#include "proxy/share/chunk_table.hh"
#include "weir/memory_gauge.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct Sharing {
    /// So many bytes at the back of the queue have not been cut into chunks.
    size_t uncut_size = 0;
    bool has_timer = false;
};

class ShareStage final : public Stage<Sharing> {
  public:
    /// A reply is read ahead of its client by at most `max_body`. Only one thread needs to `sweep`.
    ShareStage(std::shared_ptr<ChunkTable> table, size_t max_body, bool sweeps)
        : _table(std::move(table)), _max_body(max_body), _sweeps(sweeps) {}

    Step reply(Exchange &x, Sharing &state) override;
    Step body(Exchange &x, Sharing &state, Direction, Slices &bytes, bool last) override;
    Step resume(Exchange &x, Sharing &state) override;
    void tick() override;

  private:
    std::shared_ptr<ChunkTable> _table;
    const size_t _max_body;
    const bool _sweeps;
    const std::shared_ptr<MemoryGauge> _gauge = process_gauge();
    unsigned _ticks = 0;
};

} // namespace weir::proxy
