// The stage of SpoolBody.
#pragma once

#include <list>

#include "proxy/spool/spool_file.hh"
#include "weir/stage.hh"

namespace weir::proxy {

/// The body's bytes wait in this order: in the queue, in `extents`, and in `tail`.
struct Spooling {
    /// What a disk worker has done.
    struct Outcome {
        bool is_write = false;
        int error = 0;
        Slices bytes;
        std::atomic<bool> is_ready = false;
    };

    std::list<std::shared_ptr<SpoolFile::Extent>> extents;
    /// Bytes leave it only once they have been written.
    Slices tail;
    /// The extent that the front of `tail` is being written to.
    std::shared_ptr<SpoolFile::Extent> target;
    /// It is there while a worker has a job for this reply, which has one at a time.
    std::shared_ptr<Outcome> outcome;
    Time job_began = 0;
    /// The span over which the client's rate is being measured, and what had left the queue before.
    Time check_began = 0;
    Time check_due = never;
    uint64_t sent_by_then = 0;
    /// Nothing is written before this time, since the spool was full.
    Time blocked_until = 0;
    bool has_last = false;
    bool is_client_slow = false;
    bool has_written = false;
    bool has_failed = false;
};

class SpoolStage final : public Stage<Spooling> {
  public:
    /// No reply has more than `max_body` on disk at a time.
    SpoolStage(std::shared_ptr<SpoolFile> file, uint64_t max_body)
        : _file(std::move(file)), _max_body(max_body) {}

    Step reply(Exchange &x, Spooling &state) override;
    Step body(Exchange &x, Spooling &state, Direction, Slices &bytes, bool last) override;
    Step resume(Exchange &x, Spooling &state) override;
    Step drained(Exchange &x, Spooling &state) override;
    void tick() override { _file->clean(); }

  private:
    void advance(Exchange &x, Spooling &state);
    void check_client(Exchange &x, Spooling &state);
    void start_write(Exchange &x, Spooling &state);
    void finish_write(Exchange &x, Spooling &state, int error);

    std::shared_ptr<SpoolFile> _file;
    const uint64_t _max_body;
};

} // namespace weir::proxy
