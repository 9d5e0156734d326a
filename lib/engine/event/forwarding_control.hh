// A `Control` that passes every call on, for a subscriber that calls others.
#pragma once

#include "weir/control.hh"

namespace weir::engine {

class ForwardingControl : public Control {
  public:
    explicit ForwardingControl(Control &engine) : _engine(engine) {}

    void raise(const Event &event) override { _engine.raise(event); }
    void raise_on(uint32_t branch, const Event &event) override { _engine.raise_on(branch, event); }
    bool wanted(uint32_t branch) const override { return _engine.wanted(branch); }
    void raise_stream(uint32_t branch, const Event &event) override {
        _engine.raise_stream(branch, event);
    }
    bool stream_wanted(uint32_t branch) const override { return _engine.stream_wanted(branch); }
    Arena &arena() override { return _engine.arena(); }
    void report(Anomaly anomaly) override { _engine.report(anomaly); }
    void report_uninspected(Anomaly anomaly) override { _engine.report_uninspected(anomaly); }

    void drop_packet() override { _engine.drop_packet(); }
    void block_flow() override { _engine.block_flow(); }
    void reset_flow() override { _engine.reset_flow(); }
    void end_flow() override { _engine.end_flow(); }
    void ignore_flow() override { _engine.ignore_flow(); }
    void ignore_side(Direction direction) override { _engine.ignore_side(direction); }
    void paint_flow(uint8_t color) override { _engine.paint_flow(color); }
    void mark_alerted() override { _engine.mark_alerted(); }
    void mark_action(FlowAction action) override { _engine.mark_action(action); }
    bool dropping() const override { return _engine.dropping(); }

    NodeId self() const override { return _engine.self(); }
    void subscribe(NodeId node) override { _engine.subscribe(node); }
    void unsubscribe(NodeId node) override { _engine.unsubscribe(node); }
    bool act_for(NodeId node) override { return _engine.act_for(node); }
    Subscriber *peer(NodeId node) const override { return _engine.peer(node); }

    void set_timer(Time span) override { _engine.set_timer(span); }
    void cancel_timer() override { _engine.cancel_timer(); }

    Chunk peek(Direction direction, uint64_t offset) const override {
        return _engine.peek(direction, offset);
    }
    StreamOptions stream_options(Direction direction) const override {
        return _engine.stream_options(direction);
    }
    void set_stream_options(Direction direction, const StreamOptions &options) override {
        _engine.set_stream_options(direction, options);
    }

    bool edit(Anchor anchor, size_t offset, Bytes bytes) override {
        return _engine.edit(anchor, offset, bytes);
    }
    void send(const Frame &frame) override { _engine.send(frame); }
    void send_segment(const Outgoing &segment) override { _engine.send_segment(segment); }

    uint64_t flow_id() const override { return _engine.flow_id(); }
    std::string_view app_proto() const override { return _engine.app_proto(); }
    std::string_view former_app_proto() const override { return _engine.former_app_proto(); }
    void set_app_proto(std::string_view name) override { _engine.set_app_proto(name); }

  protected:
    ~ForwardingControl() = default;

  private:
    Control &_engine;
};

} // namespace weir::engine
