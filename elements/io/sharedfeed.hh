#ifndef WEIR_SHAREDFEED_HH
#define WEIR_SHAREDFEED_HH
#include "io/capture/distributor.hh"
#include "../base/sourceelement.hh"
CLICK_DECLS

class FlowClassifier;

namespace weir::host {

/// A capture's packets, for a source with several lanes.
class SharedFeed {
  public:
    /// Throws `std::runtime_error` if the chains behind `source` open different tunnels, since they
    /// would then need different packets on the same thread.
    SharedFeed(SourceElement &source, io::capture::Timeline &timeline);

    /// Pushes one block of the calling thread's packets, or else reads one. It schedules the tasks.
    /// Only lane 0 gets `waiting` and, once every lane is done, `ended`.
    io::capture::ReadResult run();

    /// Call these only while the engines are paused.
    uint64_t packets() const;
    uint64_t bytes() const;

  private:
    struct alignas(64) Lane {
        uint64_t packets = 0;
        uint64_t bytes = 0;
        alignas(64) std::atomic<bool> sleeping{false};
    };

    io::capture::Distributor::Step read(unsigned lane);
    bool read_ahead(unsigned lane);
    void push(const io::capture::Block &block, unsigned lane);
    void wake_others();
    void idle(unsigned lane, uint64_t progress);

    SourceElement &_source;
    std::vector<FlowClassifier *> _chains;
    io::capture::Distributor _distributor;
    std::vector<Lane> _lanes;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
