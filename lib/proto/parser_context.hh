// Carries what one parser finds to the clients of the application layer that read its protocol.
#pragma once

#include "proto/app_layer.hh"

namespace weir::proto {

/// It lasts for one call of one parser.
class AppLayer::Context final : public ParserContext, private MessageListener, private FileContext {
  public:
    /// The most decoded bytes that are copied for the events of one packet.
    static constexpr size_t copy_limit = 128 * mebibyte;

    /// `parser` is null while it is being made.
    Context(AppLayer &layer, unsigned number, Parser *parser)
        : _layer(layer), _installed(layer._protocols[number]), _number(number), _bit(1U << number),
          _parser(parser) {}

    const Event &event() const override { return *_layer._event; }
    ParserBudget &budget() override { return *_installed.budget; }
    bool is_midstream() const override { return _layer.is_midstream(); }
    uint64_t offset(Direction direction) const override { return _layer._stream->next[direction]; }

    void confirm() override;
    void finish() override;
    void upgrade(Direction direction, uint64_t offset) override;
    void note_foreign_tunnel() override;
    Transaction *upgraded_transaction(Direction direction) override;
    void expect(const ExpectedFlow &expected) override;
    std::shared_ptr<Detail> claim_expectation() override {
        return _layer._expected_flows.claim(*event().flow, protocol(), event().time);
    }
    uint64_t flow_id() const override { return control().flow_id(); }
    std::string_view former_app_proto() const override { return control().former_app_proto(); }

    bool wanted(uint32_t event) const override;
    bool summary_wanted() const override { return (_layer._summarised & _bit) != 0; }
    Arena &arena() override { return control().arena(); }
    void raise(uint32_t event, Transaction &transaction) override;
    void report(Anomaly anomaly) override { control().report(anomaly); }
    void report_uninspected(Anomaly anomaly) override;

    bool stream_wanted(uint32_t event) const override;
    StreamId open_stream() override;
    void stream_data(uint32_t event, StreamId stream, Direction direction, const Chunk &chunk,
                     Transaction *transaction) override;
    void close_stream(uint32_t event, StreamId stream, Direction direction,
                      const Chunk &end) override;
    void end_stream(uint32_t event, StreamId stream) override;

    bool files_wanted() const override;
    StreamId open_file(const FileInfo &info) override;
    void file_data(StreamId file, const Chunk &chunk) override;
    void close_file(StreamId file, const FileEnd &end) override;
    void discard_file(StreamId file) override;

    MessageListener *listener() override {
        return (_layer._listened_to & _bit) != 0 ? this : nullptr;
    }

  private:
    void on_request_line(const MessageHead &head) override;
    void on_head(const MessageHead &head) override;
    void on_body(const MessageHead &head, const BodyPiece &piece) override;
    void on_declared_end(uint64_t stream_end) override;
    void on_end(const MessageEnd &end) override;
    bool wants_parts() const override;
    void on_part(const PartPiece &piece) override;

    template <typename Visitor>
    void for_each_branch(uint32_t event, Visitor &&visit) const;
    template <typename Visitor>
    void for_each_listener(Visitor &&visit) const;
    template <typename Visitor>
    void for_each_transaction_listener(Visitor &&visit) const;
    bool is_listened_to(uint32_t event) const;
    bool is_subscribed_to(uint32_t event) const;
    bool is_read_as_stream(uint32_t event) const;
    template <typename Visit>
    void for_each_file_listener(Visit &&visit) const;
    Event event_with(uint32_t number, Transaction *transaction) const;
    void raise_stream(uint32_t event, EventKind kind, StreamId stream, Direction direction,
                      const Chunk &chunk, Transaction *transaction);
    std::optional<Bytes> lasting_copy(Bytes bytes) override;

    ParserCall call() const { return {event(), control(), static_cast<uint8_t>(_number)}; }
    Control &control() const override { return *_layer._control; }
    const Protocol &protocol() const { return *_installed.protocol; }

    AppLayer &_layer;
    const Installed &_installed;
    unsigned _number;
    ProtocolSet _bit;
    Parser *_parser;
};

} // namespace weir::proto
