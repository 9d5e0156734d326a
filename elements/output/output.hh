#ifndef WEIR_OUTPUT_HH
#define WEIR_OUTPUT_HH
// An element's claim to a file that it writes. Every writer goes through this, so that no output is
// an input or another output.
#include <click/element.hh>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "output/sink/destination.hh"
#include "output/log.hh"
CLICK_DECLS

namespace weir::host {

/// Whether the graph reads a link, whose packets neither wait nor come a second time.
bool is_live(const Element &any);

/// Whether the graph has read input, as opposed to failing to start or only being checked. It is
/// for `cleanup`, since a short run may end before any timer.
bool has_run(const Element &any);

class Output {
  public:
    /// Makes the sink, where `Destination::make_sink` will not do.
    using MakeSink = std::function<std::unique_ptr<output::Sink>(
        const output::Destination &, const output::Destination::Settings &)>;

    /// `on_fault` is told why the output cannot go on. The default is `fail_run`.
    explicit Output(Element &owner, output::FaultHandler on_fault = {});
    Output(const Output &) = delete;
    Output &operator=(const Output &) = delete;
    ~Output();

    /// Call it from `initialize`. It changes no file, and throws if `name` must not or cannot be
    /// written. Outputs of a kind that can be appended to share a file that they both name, with
    /// the `append` of the first.
    void open(const std::string &name, const output::FileKind &kind, bool append,
              const MakeSink &make = {});
    /// Exchanges files with another output of the same element. Both must be open.
    void exchange(Output &other);
    /// Claims a file for an element that appends to it by itself. It refuses the names that `open`
    /// would refuse. Afterwards, only other reservations may share the file.
    void reserve(const std::string &name);
    /// Call it from `cleanup`. It writes what is left, and reports what was lost.
    void close(Element::CleanupStage stage);

    /// Valid after `open`.
    output::Log &log() { return _log; }
    /// See `SinkQueue::start`. `close` calls it if the graph `has_run`.
    void start() { _queue->start(); }
    /// Keeps the queue to a small part of the process's memory cap.
    void fit_into(uint64_t memory_cap);
    /// See `Sink::reopen`. Any thread may call it.
    void reopen() {
        if (_queue)
            _queue->reopen();
    }
    /// Records that will never be written, whichever of the file's outputs they came from.
    uint64_t lost() const { return _queue ? _queue->lost() : 0; }

  private:
    /// Returns the outputs that have the file already and may share it.
    std::vector<Output *> claim(const std::string &name, const output::FileKind *kind);
    void make_log();
    /// Gives up the claim. Returns whether this was the last output to use its queue.
    bool withdraw();

    Element &_owner;
    output::FaultHandler _on_fault;
    std::optional<output::Destination> _destination;
    const output::FileKind *_kind = nullptr;
    std::shared_ptr<output::SinkQueue> _queue;
    output::Log _log;
};

/// Says what went wrong with a queue since the last call: a fault ends the run, and the first
/// record that is dropped gets a warning. `name` is the output's.
void report_trouble(Element &owner, output::SinkQueue &queue, const std::string &name,
                    const output::FaultHandler &on_fault = {});
/// Closes a queue, and says how many records it lost.
void close_queue(Element &owner, output::SinkQueue &queue, const std::string &name,
                 const output::FaultHandler &on_fault = {});

} // namespace weir::host

CLICK_ENDDECLS
#endif
