// Lets a subscriber that keeps its state by flow read the streams that a filter raises.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "weir/per_stream.hh"
#include "weir/subscriber.hh"

namespace weir::engine {

/// The reader sees each stream as if it were a flow, with a slot of its own. Bytes that a filter
/// has left out reach it as a gap.
class StreamAdapter final : public Subscriber {
  public:
    using Make = std::function<std::unique_ptr<Subscriber>(const Options &)>;

    StreamAdapter(const Options &options, const Make &make_reader);

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void restart(uint32_t slot) override;
    void stand_in_for(const Subscriber &successor) override {
        _reader->stand_in_for(*dynamic_cast<const StreamAdapter &>(successor)._reader);
    }
    void flush() override { _reader->flush(); }

  private:
    struct Stream {
        uint32_t handle;              ///< the reader's slot plus one, or 0 before the first byte
        std::array<uint64_t, 2> next; ///< by direction: the offset just past the bytes so far
    };

    bool open(Stream &stream);
    void release(Stream &stream);

    uint32_t _capacity; ///< of streams that are open at once
    std::unique_ptr<Subscriber> _reader;
    PerStream<Stream> _streams;
    uint32_t _handles_made = 0;
    std::vector<uint32_t> _free_handles;
};

} // namespace weir::engine
