#ifndef WEIR_QUEUES_HH
#define WEIR_QUEUES_HH
#include <click/element.hh>
#include <vector>
#include "weir/bytes.hh"
CLICK_DECLS

namespace weir::host {

/// Watches FastClick's queues and Pipeliners, through their handlers. They drop what they have no
/// room for and keep what they hold when the driver stops, and a capture must lose neither.
class Queues {
  public:
    /// A queue that has not moved for this long is taken for one that nothing empties.
    static constexpr Time patience = 3 * second;

    /// How many packets elements such as Tee may make of each one, on the way to a queue or a chain.
    static constexpr uint64_t max_growth = 8;

    /// Watches those among `elements`.
    void watch(const std::vector<Element *> &elements);
    bool empty() const { return _storages.empty() && _pipeliners.empty(); }

    /// How many packets a source may push now.
    uint64_t room();
    /// Whether every queue is empty or stuck. It cannot see into a Pipeliner.
    bool are_drained();
    /// The most packets that can be in the queues and Pipeliners now.
    uint64_t waiting() const;

  private:
    struct Progress {
        /// Whether `count` has stayed the same for `span`.
        bool has_stalled(uint64_t count, Time span);

        uint64_t last_count = 0;
        Time since = 0;
    };
    struct Storage {
        Element *element;
        Progress progress;
    };
    /// A Pipeliner does not tell its length, so the chain behind it tells what has come through.
    struct Pipeliner {
        Element *element;
        Element *chain;
        Progress progress;
        uint64_t diverted = 0; ///< packets that went elsewhere than to the chain
    };

    static uint64_t waiting_in(const Pipeliner &pipeliner);
    static uint64_t room_in(Pipeliner &pipeliner);

    std::vector<Storage> _storages;
    std::vector<Pipeliner> _pipeliners;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
