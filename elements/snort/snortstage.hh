#ifndef WEIR_SNORTSTAGE_HH
#define WEIR_SNORTSTAGE_HH
#include <click/batchelement.hh>
#include <optional>
#include <unordered_set>
#include <vector>
#include "../base/framereader.hh"
#include "io/snort/alert_matcher.hh"
#include "io/snort/held_ends.hh"
#include "io/snort/link.hh"
#include "io/snort/supervisor.hh"
#include "packet/decode/decoder.hh"
CLICK_DECLS

class FlowClassifier;
class SnortEvents;

namespace weir::host {

/// All of a ToSnort that outlasts a hot-swap: the link, the packets in it, and the Snorts that it
/// has started. It turns what comes back into events, and then into packets on FromSnort's outputs.
class SnortStage final : private io::snort::Sink, private io::snort::Supervisor::Listener {
  public:
    /// How to start Snort.
    struct Launch {
        io::snort::Command command;
        io::snort::Command::Needs needs; ///< without the paths that lie in the private folder
    };
    /// The elements of the graph that has the stage now.
    struct Graph {
        Element *owner = nullptr;
        FlowClassifier *classifier = nullptr; ///< null behind an AggregateIPFlows
        BatchElement *outlet = nullptr;
        std::vector<SnortEvents *> filters;
        FrameReader frames;
        bool sends_singly = false; ///< see `feeds_unbatched_element`
        int flags_offset = 0;
        bool quiet = false;
    };

    /// Throws on failure. It starts no Snort before `serve`.
    SnortStage(io::snort::LinkOptions options, const std::optional<Launch> &launch);
    ~SnortStage();

    void join(Graph graph) { _graph = std::move(graph); }
    const Graph &graph() const { return _graph; }
    io::snort::Link &link() { return *_link; }
    /// Has the Snorts that it started read their configuration again.
    void reload() {
        if (_supervisor)
            _supervisor->reload();
    }
    /// Throws if the Snorts that it is to start would refuse their configuration.
    void require_good_config() {
        if (_supervisor)
            _supervisor->require_good_config();
    }
    uint64_t restarts() const { return _supervisor ? _supervisor->restarts() : 0; }

    void submit(const io::snort::Offer &offer);
    /// Readable when `serve` has work.
    int descriptor() const { return _poller.descriptor(); }
    void serve();
    /// Moves packets both ways, raises events, and pushes the packets that are done. Returns true if
    /// it is to be called again without waiting for `descriptor`.
    bool poll();
    /// The flows with which Snort has finished, since the last call.
    std::vector<Ending> take_finished_flows() { return std::exchange(_finished_flows, {}); }

    /// Waits for the verdicts that are on their way, unless they stop coming.
    void drain();
    /// Lets go of every flow, after `drain`.
    void forget_flows();
    /// Closes the link, and raises the alerts that Snort gives as it ends. See `Link::close`.
    void close(bool may_return);

  private:
    enum Port : uint8_t { passed, blocked, injected, nowhere };
    /// What the link has handed back: a packet, or else the end of a flow.
    struct Result {
        ::Packet *packet;
        Port port;
        io::snort::Verdict verdict;
        Ending ending;
    };

    void finish(void *packet, io::snort::Fate fate, io::snort::Verdict verdict) override;
    void finish_flow(const Ending &ending) override;
    const Engine *engine() const override;
    void *replace(void *packet, uint32_t offset, Bytes bytes) override;
    void inject(void *cause, Bytes frame, bool reverse) override;
    void report(const std::string &message) override;

    void alert(io::snort::Alert alert) override;
    void print(const std::string &line) override;
    void fail(const std::string &reason) override;

    void deliver();
    void raise_events(Engine &engine, std::vector<Result> &results);
    void judge(Engine &engine, Result &result);
    void end_flow(Engine &engine, const Ending &ending);
    bool raise(Engine &engine, const io::snort::AlertMatcher::Match &match, LateEvent event);
    void push(const std::vector<Result> &results) const;

    Graph _graph;
    io::snort::LinkOptions _options;
    std::optional<io::snort::PrivateFolder> _folder;
    std::optional<io::snort::Link> _link;
    std::optional<io::snort::Supervisor> _supervisor;
    io::snort::Poller _poller;

    std::vector<Result> _results;
    std::vector<Ending> _finished_flows;
    bool _has_alerts; ///< whether Snort reports them to the graph
    io::snort::AlertMatcher _alerts;
    io::snort::HeldEnds _held_ends;
    /// The flows that a subscriber or a `drop` rule has blocked, whatever Snort says of later packets.
    std::unordered_set<FlowId> _blocked_flows;
    Decoder _decoder{DecodeOptions{}};
    bool _is_closed = false;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
