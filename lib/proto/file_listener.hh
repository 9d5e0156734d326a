// How a client of the application layer gets the files that parsers find. It is called while the
// parser runs, so nothing is copied for it.
#pragma once

#include "weir/control.hh"
#include "weir/file.hh"

namespace weir::proto {

/// It lasts for one call of a listener.
class FileContext {
  public:
    virtual const Event &event() const = 0;
    /// It acts for the listener's subscription.
    virtual Control &control() const = 0;
    /// The same bytes, where they last until the event's subscribers have run. It is empty at the
    /// limit for one packet, which it reports.
    virtual std::optional<Bytes> lasting_copy(Bytes bytes) = 0;

  protected:
    ~FileContext() = default;
};

/// The calls are those of `ParserContext`. A listener that was not subscribed for a while misses
/// some, so it must ignore a file that it does not know.
class FileListener {
  public:
    virtual void on_open(StreamId file, const FileInfo &info, FileContext &context) = 0;
    virtual void on_data(StreamId file, const Chunk &chunk, FileContext &context) = 0;
    virtual void on_close(StreamId file, const FileEnd &end, FileContext &context) = 0;
    virtual void on_discard(StreamId file, FileContext &context) = 0;
    /// Whether a subscriber reads this flow's files. See `EventSpec::is_inspected`.
    virtual bool is_inspecting(const Control &control) const = 0;

  protected:
    ~FileListener() = default;
};

} // namespace weir::proto
