// Evaluates rules on the transactions that parsers raise, and passes their bodies and files on.
#pragma once

#include "detect/rules/stream_inspector.hh"

namespace weir::detect::rules {

class TransactionInspector final : public TransactionListener {
  public:
    /// The function does for a datagram what `StreamInspector::decide_leading` does for a stream.
    TransactionInspector(Detector &detector, StreamInspector &streams,
                         BodyInspector::DecideLeading decide_leading_in_datagram)
        : _detector(detector), _streams(streams),
          _decide_leading_in_datagram(std::move(decide_leading_in_datagram)) {}

    ProtocolSet protocols() const override { return _detector.index().protocols(); }
    bool wants(uint8_t protocol, uint32_t event) const override {
        return _detector.index().events_of(protocol).has(event);
    }
    bool wants_files(uint8_t protocol) const override {
        return (_detector.index().file_protocols() >> protocol & 1) != 0;
    }

    void on_transaction(const ParserCall &call, uint32_t event,
                        const Transaction &transaction) override;
    void on_file(const ParserCall &call, StreamId file, const FileInfo &info) override;
    void on_data(const ParserCall &call, StreamId stream, const Chunk &chunk) override {
        _streams.bodies().add(call, stream, chunk);
    }
    void on_close(const ParserCall &call, StreamId stream, const FileEnd &end) override {
        _streams.bodies().close(call, stream, end);
    }
    void on_discard(const ParserCall &call, StreamId stream) override {
        _streams.bodies().discard(call.event.slot, stream);
    }
    bool must_block(const ParserCall &call, Anomaly anomaly) override;

  private:
    void inspect(const RuleGroup &group, const MatchContext &context);
    View raw_view(const MatchContext &context);
    /// Opens a body or a file, if any rule reads it.
    void open(const ParserCall &call, StreamId stream, const Route &route, FieldSource source,
              const FileInfo &info);

    Detector &_detector;
    StreamInspector &_streams;
    const BodyInspector::DecideLeading _decide_leading_in_datagram;
    MatchState _match_state;
    Head _head;
    Views _views;
    std::vector<uint8_t> _joined; ///< scratch space for `raw_view`
};

} // namespace weir::detect::rules
