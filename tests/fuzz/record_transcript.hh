// Stands in for the application layer, for any protocol, and writes down its fields and its files.
#pragma once

#include <fmt/format.h>

#include <map>

#include "turns.hh"
#include "weir/protocol.hh"

namespace weir::fuzz {

class RecordTranscript : public ParserContext {
  public:
    RecordTranscript(std::string_view protocol, const ParserLimits &limits)
        : _protocol(*find_protocol(protocol)), _budget(limits) {
        _event.flow = &_flow;
    }

    template <typename Size>
    void run(const std::vector<test::Turn> &turns, Size &&size, bool is_midstream) {
        _is_midstream = is_midstream;
        with_parser([&](Parser &parser) {
            const auto lengths = test::play(turns, size, [&](Direction way, const Chunk &chunk) {
                if (!_is_finished)
                    parser.data(way, chunk, *this);
                _offsets.at(way) = chunk.offset + chunk.bytes.size;
            });
            for (const Direction way : {to_server, to_client})
                if (!_is_finished && !is_midstream)
                    parser.close(way, {{}, lengths.at(way)}, *this);
        });
    }
    void run_datagram(Bytes payload) {
        with_parser([&](Parser &parser) { parser.datagram(to_server, payload, true, *this); });
    }
    void run_datagrams(const std::vector<test::Turn> &turns) {
        with_parser([&](Parser &parser) {
            for (const test::Turn &turn : turns)
                if (!_is_finished)
                    parser.datagram(turn.direction, ascii::bytes_of(turn.bytes), true, *this);
        });
    }

    std::string text, details;
    std::vector<ExpectedFlow> expected; ///< by the parser
    std::shared_ptr<Detail> announced;  ///< for the parser

  private:
    struct File {
        std::string content;
        uint64_t next = 0;
    };

    template <typename Feed>
    void with_parser(Feed &&feed) {
        std::vector<std::byte> memory(_protocol.parser.size);
        Parser *parser = _protocol.parser.construct(memory.data(), *this);
        feed(*parser);
        if (const Transaction *current = parser->current_transaction(to_server, _arena))
            describe(*current);
        if (!_is_finished)
            parser->end(*this);
        parser->~Parser();
        EXPECT_TRUE(_files.empty());
        text += _is_confirmed ? "confirmed" : "";
    }
    void describe(const Transaction &transaction) {
        for (const FieldSpec &field : _protocol.fields) {
            details += '\n';
            field.get(transaction, _writer);
        }
    }

    void raise(uint32_t event, Transaction &transaction) override {
        EXPECT_TRUE(_is_confirmed);
        text += fmt::format("{} ", event);
        describe(transaction);
    }
    void report(Anomaly anomaly) override { text += test::mark_of(anomaly); }
    void report_uninspected(Anomaly anomaly) override { report(anomaly); }
    void confirm() override { _is_confirmed = true; }
    void finish() override { _is_finished = true; }
    void upgrade(Direction, uint64_t at) override { text += fmt::format("upgrade {} ", at); }
    void expect(const ExpectedFlow &flow) override {
        text += fmt::format("expect {} ", flow.port);
        expected.push_back(flow);
    }
    std::shared_ptr<Detail> claim_expectation() override { return announced; }

    bool files_wanted() const override { return true; }
    StreamId open_file(const FileInfo &info) override {
        _files[++_last_file].content = info.name;
        return _last_file;
    }
    void file_data(StreamId id, const Chunk &chunk) override {
        File &file = _files.at(id);
        EXPECT_GE(chunk.offset, file.next);
        if (chunk.offset != file.next)
            file.content += fmt::format("(gap to {})", chunk.offset);
        file.content += chunk.bytes.text();
        file.next = chunk.offset + chunk.bytes.size;
    }
    void close_file(StreamId id, const FileEnd &end) override {
        details += fmt::format("{} {} {}", _files.at(id).content, end.is_complete, end.has_loss);
        if (end.carrier)
            describe(*end.carrier);
        _files.erase(id);
    }
    void discard_file(StreamId id) override { EXPECT_EQ(_files.erase(id), 1U); }

    const Event &event() const override { return _event; }
    ParserBudget &budget() override { return _budget; }
    Arena &arena() override { return _arena; }
    bool is_midstream() const override { return _is_midstream; }
    uint64_t offset(Direction direction) const override { return _offsets.at(direction); }
    bool wanted(uint32_t) const override { return true; }
    bool summary_wanted() const override { return true; }
    MessageListener *listener() override { return nullptr; }

    // Nobody reads nested streams.
    bool stream_wanted(uint32_t) const override { return false; }
    StreamId open_stream() override { return own_stream; }
    void stream_data(uint32_t, StreamId, Direction, const Chunk &, Transaction *) override {}
    void close_stream(uint32_t, StreamId, Direction, const Chunk &) override {}
    void end_stream(uint32_t, StreamId) override {}

    struct Writer final : FieldValue {
        explicit Writer(std::string &to) : out(to) {}
        void number(uint64_t value) override { text(std::to_string(value)); }
        void flag(bool value) override { text(value ? "yes" : "no"); }
        void text(std::string_view value) override { out.append(value) += '|'; }

        std::string &out;
    };

    const Protocol &_protocol;
    ParserBudget _budget;
    Arena _arena;
    Flow _flow{};
    Event _event;
    Writer _writer{details};
    std::map<StreamId, File> _files;
    std::array<uint64_t, 2> _offsets{};
    StreamId _last_file = own_stream;
    bool _is_midstream = false;
    bool _is_confirmed = false;
    bool _is_finished = false;
};

} // namespace weir::fuzz
