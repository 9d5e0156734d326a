// Takes what the reassembler finds in one stream back to the TCP stage.
#pragma once

#include "engine/core/tcp_stage.hh"

namespace weir::engine {

class TcpStage::Outlet final : private StreamSink {
  public:
    Outlet(TcpStage &stage, PacketContext &context, Direction direction)
        : _stage(stage), _context(context), _direction(direction) {}

    Outflow stream() { return {stream_of(_context, _direction), *this}; }

  private:
    void on_chunk(const Chunk &chunk) override { _stage.deliver(_context, _direction, chunk); }
    void on_anomaly(Anomaly anomaly, const Chunk &where) override {
        _stage.report_loss(_context, _direction, anomaly, where);
    }

    TcpStage &_stage;
    PacketContext &_context;
    Direction _direction;
};

} // namespace weir::engine
