// The stage of CompressHTTP.
#pragma once

#include <list>

#include "proxy/compress/gzip_stream.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct CompressSettings {
    /// From 1 to 9. With 0, the level follows the link.
    int level = 0;
    /// A shorter body would gain nothing.
    uint64_t min_size = 256;
    bool compresses_secrets = false;
};

struct Compression {
    GzipStream stream;
    /// It waits uncompressed until the client has taken the earlier output.
    Slices input;
    /// One for each piece that has been begun and not queued. A worker's result fills it.
    std::list<std::optional<GzipStream::Compressed>> results;
    /// Until then, more input is waited for.
    Time gathering_ends_at = never;
    size_t pieces = 0;
    size_t last_input_size = 0;
    size_t last_output_size = 0;
    bool has_queue = false;
    bool has_last = false;
    bool has_ended = false;
};

class CompressStage final : public Stage<Compression> {
  public:
    explicit CompressStage(const CompressSettings &settings) : _settings(settings) {}

    Step reply(Exchange &x, Compression &state) override;
    Step body(Exchange &x, Compression &state, Direction, Slices &bytes, bool last) override;
    Step resume(Exchange &x, Compression &state) override;
    Step drained(Exchange &x, Compression &state) override;

  private:
    int level(Exchange &x) const;
    void advance(Exchange &x, Compression &state) const;
    bool may_begin_piece(Exchange &x, const Compression &state) const;
    void begin_piece(Exchange &x, Compression &state) const;
    void queue_results(Exchange &x, Compression &state) const;

    const CompressSettings _settings;
};

} // namespace weir::proxy
