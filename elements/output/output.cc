#include <click/config.h>
#include "output.hh"
#include <click/handlercall.hh>
#include <unistd.h>
#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <vector>
#include "../base/sourceelement.hh"
#include "../base/support.hh"
#include "io/capture/file_list.hh"
#include "engine/core/summary.hh"
#include "graphfiles.hh"
#include "livesink.hh"
#include "output/sink/capture_sink.hh"
#include "output/sink/shutdown.hh"
CLICK_DECLS

namespace weir::host {
namespace {

// One list for the process, so that a new graph takes over the old one's files in a hot-swap.
// FastClick cleans the old graph up on a thread of its own.
std::mutex outputs_mutex;
std::vector<Output *> outputs;

[[noreturn]] void refuse(const output::Destination &destination, const std::string &reason) {
    throw std::runtime_error(destination.name() + " is " + reason +
                             "; give this output another name");
}

void fail(Element &owner, const output::FaultHandler &on_fault, const std::string &fault) {
    on_fault ? on_fault(fault) : fail_run(owner, fault);
}

} // namespace

bool is_live(const Element &any) {
    const auto sources = elements_of<SourceElement>(any, "SourceElement");
    return std::any_of(sources.begin(), sources.end(), std::mem_fn(&SourceElement::is_live)) ||
           !elements_of<Element>(any, "ProxySource").empty() ||
           !elements_of<Element>(any, "FromDevice").empty() ||
           !elements_of<Element>(any, "FromDPDKDevice").empty();
}

bool has_run(const Element &any) {
    const auto captures = elements_of<SourceElement>(any, "SourceElement");
    const auto dumps = elements_of<Element>(any, "FromDump");
    return output::stop_signal_time() ||
           std::any_of(captures.begin(), captures.end(),
                       std::mem_fn(&SourceElement::has_started)) ||
           std::any_of(dumps.begin(), dumps.end(),
                       [](Element *dump) { return HandlerCall::call_read(dump, "count") != "0"; });
}

Output::Output(Element &owner, output::FaultHandler on_fault)
    : _owner(owner), _on_fault(std::move(on_fault)) {
    output::prepare_standard_error();
}

Output::~Output() {
    if (withdraw())
        _queue->close();
}

std::vector<Output *> Output::claim(const std::string &name, const output::FileKind *kind) {
    output::Destination destination(name);
    if (!destination.is_device()) {
        const std::string &path = destination.path();
        // A link whose target is missing would create that target.
        if (graph_reads(_owner, path) || graph_reads(_owner, output::resolved_path(path)))
            refuse(destination,
                   access(path.c_str(), F_OK) == 0
                       ? "an input"
                       : "an input once it exists, since a folder or glob takes it in");
        if (const Element *writer = stock_writer_of(_owner, destination))
            refuse(destination, "also written by " + to_std(writer->name()));
        if (const Element *store = file_store_around(_owner, path))
            refuse(destination, "within the directory of " + to_std(store->name()) +
                                    ", which is only for extracted files");
    }

    std::vector<Output *> sharers;
    for (Output *other : outputs) {
        if (!other->_destination->is_same_as(destination))
            continue;
        const bool is_swap = other->_owner.router() != _owner.router();
        if (other->_kind == kind && (is_swap || !kind || kind->repair))
            sharers.push_back(other);
        else if (!destination.is_device())
            refuse(destination, "also written by " + to_std(other->_owner.name()));
    }
    if ((!kind || kind->name != output::capture_kind.name) && destination.is_file() &&
        io::capture::is_capture(destination.path()))
        refuse(destination, "a capture");

    output::watch_stop_signals();
    if (is_live(_owner))
        output::never_wait_for_standard_error();
    _destination = std::move(destination);
    _kind = kind;
    outputs.push_back(this);
    return sharers;
}

void Output::reserve(const std::string &name) {
    const std::lock_guard lock(outputs_mutex);
    claim(name, nullptr);
}

void Output::open(const std::string &name, const output::FileKind &kind, bool append,
                  const MakeSink &make) {
    const std::lock_guard lock(outputs_mutex);
    const std::vector<Output *> sharers = claim(name, &kind);
    const bool live = is_live(_owner);
    if (!sharers.empty()) {
        _queue = sharers.front()->_queue;
    } else {
        const output::Destination::Settings settings{&kind, append, live, notifier_for(_owner)};
        std::unique_ptr<output::Sink> sink =
            make ? make(*_destination, settings) : _destination->make_sink(settings);
        if (live)
            sink = live_sink(_owner, *_destination, std::move(sink));
        _queue = std::make_shared<output::SinkQueue>(
            std::move(sink), live ? output::Overflow::drop : output::Overflow::wait);
    }
    make_log();
}

void Output::exchange(Output &other) {
    const std::lock_guard lock(outputs_mutex);
    std::swap(_destination, other._destination);
    std::swap(_queue, other._queue);
    make_log();
    other.make_log();
}

void Output::make_log() {
    _log = output::Log(
        _queue, [this] { report_trouble(_owner, *_queue, _destination->name(), _on_fault); });
}

void Output::fit_into(uint64_t memory_cap) {
    constexpr uint64_t parts = 32;
    if (memory_cap != 0 && _queue->overflow() == output::Overflow::drop)
        _queue->set_capacity(
            std::min<uint64_t>(memory_cap / parts, output::SinkQueue::dropping_capacity));
}

bool Output::withdraw() {
    const std::lock_guard lock(outputs_mutex);
    const auto own = std::find(outputs.begin(), outputs.end(), this);
    if (own == outputs.end())
        return false;
    outputs.erase(own);
    return _queue && std::none_of(outputs.begin(), outputs.end(),
                                  [&](const Output *other) { return other->_queue == _queue; });
}

void Output::close(Element::CleanupStage stage) {
    if (_queue && stage == Element::CLEANUP_ROUTER_INITIALIZED && has_run(_owner))
        start();
    if (withdraw())
        close_queue(_owner, *_queue, _destination->name(), _on_fault);
}

void report_trouble(Element &owner, output::SinkQueue &queue, const std::string &name,
                    const output::FaultHandler &on_fault) {
    if (const std::string fault = queue.take_fault(); !fault.empty())
        fail(owner, on_fault, fault);
    else if (queue.overflow() == output::Overflow::drop && queue.take_first_overflow())
        click_chatter("%s: %s does not keep up, so records are being dropped", owner.name().c_str(),
                      name.c_str());
}

void close_queue(Element &owner, output::SinkQueue &queue, const std::string &name,
                 const output::FaultHandler &on_fault) {
    queue.close();
    if (const std::string fault = queue.take_fault(); !fault.empty())
        fail(owner, on_fault, fault);
    if (queue.has_failed() || queue.lost() == 0)
        return;
    const std::string loss =
        "lost " + counted(queue.lost(), "record") + " that " + name + " did not take";
    if (queue.overflow() == output::Overflow::drop)
        click_chatter("%s: %s", owner.name().c_str(), loss.c_str());
    else
        fail_run(owner, loss);
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirOutput)
