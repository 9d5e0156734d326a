#ifndef WEIR_BLOCKLOG_HH
#define WEIR_BLOCKLOG_HH
// Records the blocks that no log of the graph would explain, so that none happens in silence.
#include <deque>
#include <memory>
#include <vector>
#include "../base/chainelement.hh"
#include "../base/eventelement.hh"
#include "output.hh"
#include "output/eve/anomaly_log.hh"
CLICK_DECLS

namespace weir::host {

/// Its records go to the chain's AnomalyLog, or to standard error if there is none.
class BlockLog {
  public:
    explicit BlockLog(Element &owner) : _standard_error(owner) {}

    /// For an action's `make_subscriber`. It is null if a log is subscribed to the action's event.
    std::unique_ptr<output::VerdictRecorder> recorder_for(EventElement &action,
                                                          const Options &options);
    /// For a classifier: adds subscriptions for what an inline chain blocks by itself, and for the
    /// verdicts of rules, where the graph has no log for those.
    void complete(Plan &plan, ChainElement &classifier);
    void close(Element::CleanupStage stage) { _standard_error.close(stage); }

  private:
    std::unique_ptr<output::AnomalyWriter> make_writer(ChainElement &member,
                                                       const Options &options);
    std::unique_ptr<output::AnomalyWriter> standard_error_writer(ChainElement &member,
                                                                 const Options &options);

    Output _standard_error;
    std::deque<output::Log> _logs; ///< one for each subscriber
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
