#include "engine/event/stream_adapter.hh"

#include "engine/event/forwarding_control.hh"

namespace weir::engine {
namespace {

/// A flow has a body open in each direction at most. The spare slots are for tiny flow tables.
uint32_t stream_capacity(const Options &options) {
    constexpr uint64_t spare = 1024;
    return std::min<uint64_t>(2 * uint64_t{options.flows.capacity} + spare,
                              FlowOptions::max_capacity);
}

/// Gives the flow's own slot back to the events that the reader raises.
class AdaptedControl final : public ForwardingControl {
  public:
    AdaptedControl(Control &engine, const Event &cause)
        : ForwardingControl(engine), _cause(cause) {}

    void raise(const Event &event) override { raise_on(0, event); }
    void raise_on(uint32_t branch, const Event &event) override {
        Event restored = event;
        restored.slot = _cause.slot;
        ForwardingControl::raise_on(branch, restored);
    }
    StreamOptions stream_options(Direction direction) const override {
        return _cause.stream == own_stream ? ForwardingControl::stream_options(direction)
                                           : StreamOptions{};
    }

  private:
    const Event &_cause;
};

} // namespace

StreamAdapter::StreamAdapter(const Options &options, const Make &make_reader)
    : _capacity(stream_capacity(options)), _streams(options.flows.capacity) {
    Options for_reader = options;
    for_reader.flows.capacity = _capacity;
    _reader = make_reader(for_reader);
}

void StreamAdapter::handle(const Event &event, Control &control) {
    Stream &stream = _streams[event];
    if (event.kind == EventKind::end) {
        release(stream);
        return _streams.erase(event);
    }
    if (stream.handle == 0 && event.kind != EventKind::data)
        return;
    if (stream.handle == 0 && !open(stream))
        return control.report_uninspected(Anomaly::message_limit);

    Event adapted = event;
    adapted.slot = stream.handle - 1;
    uint64_t &next = stream.next[event.direction];
    adapted.chunk.gap = event.chunk.offset - std::min(event.chunk.offset, next);
    next = event.chunk.offset + event.chunk.bytes.size;
    AdaptedControl adapted_control(control, event);
    _reader->handle(adapted, adapted_control);
}

void StreamAdapter::forget(uint32_t slot) {
    _streams.for_each(slot, [&](Stream &stream) { release(stream); });
    _streams.forget(slot);
}

// The flow's own stream starts again in its slot. Nested streams will come again as new ones.
void StreamAdapter::restart(uint32_t slot) {
    _streams.for_each(slot, [&](const Stream &stream) {
        if (stream.handle != 0)
            _reader->restart(stream.handle - 1);
    });
    const uint32_t own_handle = std::exchange(_streams.own(slot).handle, 0);
    forget(slot);
    _streams.own(slot).handle = own_handle;
}

bool StreamAdapter::open(Stream &stream) {
    if (!_free_handles.empty()) {
        stream.handle = _free_handles.back();
        _free_handles.pop_back();
    } else if (_handles_made < _capacity) {
        stream.handle = ++_handles_made;
    }
    return stream.handle != 0;
}

void StreamAdapter::release(Stream &stream) {
    if (stream.handle == 0)
        return;
    _reader->forget(stream.handle - 1);
    _free_handles.push_back(std::exchange(stream.handle, 0));
}

} // namespace weir::engine
