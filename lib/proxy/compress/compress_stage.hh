// The stage of CompressHTTP.
#pragma once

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
    /// What a worker hands back.
    struct Piece {
        GzipStream stream;
        std::string output;
    };

    GzipStream stream;
    /// It waits uncompressed until the client has taken the earlier output.
    Slices input;
    std::optional<Piece> finished;
    /// The size of the input that a worker has now.
    size_t working_size = 0;
    size_t pieces = 0;
    size_t last_input_size = 0;
    size_t last_output_size = 0;
    bool has_queue = false;
    bool has_last = false;
    bool has_ended = false;
    bool has_timer = false;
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
    void advance(Exchange &x, Compression &state, bool has_waited) const;
    void queue_output(Exchange &x, Compression &state, size_t input_size,
                      const std::string &output) const;

    const CompressSettings _settings;
};

} // namespace weir::proxy
