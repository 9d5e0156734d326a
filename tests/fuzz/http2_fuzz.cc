// HTTP/2 conversations.
// Instruments: lib/proto/http2/protocol.cc lib/proto/http/buffers.cc
#include <fmt/format.h>

#include <map>

#include "proto/http2/fields.hh"
#include "turns.hh"

namespace weir::fuzz {
namespace {

/// Writes down every value of every field.
class ValueText final : public FieldValue {
  public:
    explicit ValueText(std::string &out) : _out(out) {}

    void number(uint64_t value) override { _out += fmt::format("{},", value); }
    void flag(bool value) override { number(value); }
    void text(std::string_view value) override { _out.append(value) += ','; }

  private:
    std::string &_out;
};

/// Stands in for the application layer, and writes down what the parser tells it.
class Http2Transcript final : public ParserContext {
  public:
    explicit Http2Transcript(const ParserLimits &limits) : _budget(limits) {}

    template <typename Size>
    void run(const std::vector<test::Turn> &turns, Size &&size, bool is_midstream) {
        _is_midstream = is_midstream;
        const ParserType &type = http2_protocol().parser;
        std::vector<std::byte> memory(type.size);
        Parser *parser = type.construct(memory.data(), *this);
        test::play(turns, size, [&](Direction direction, const Chunk &chunk) {
            if (!_is_finished)
                parser->data(direction, chunk, *this);
            _offsets[direction] = chunk.offset + chunk.bytes.size;
            parser->current_transaction(direction, _arena);
            _arena.reset();
        });
        if (!_is_finished)
            parser->end(*this);
        parser->~Parser();
        EXPECT_TRUE(_open.empty()) << "a body or a file was left open";
    }

    std::string text, details;

  private:
    void raise(uint32_t event, Transaction &transaction) override {
        text += fmt::format("{} ", event);
        ValueText values(details);
        for (const FieldSpec &field : http2_protocol().fields)
            field.get(transaction, values);
        EXPECT_TRUE(transaction.body_stream == own_stream || _open.count(transaction.body_stream));
    }
    void report(Anomaly anomaly) override { text += test::mark_of(anomaly); }
    void report_uninspected(Anomaly anomaly) override { report(anomaly); }
    void confirm() override { text += "confirmed "; }
    void finish() override { _is_finished = true; }

    StreamId open_stream() override { return _open.try_emplace(++_last_stream).first->first; }
    void stream_data(uint32_t, StreamId stream, Direction, const Chunk &chunk,
                     Transaction *) override {
        file_data(stream, chunk);
    }
    void close_stream(uint32_t, StreamId stream, Direction, const Chunk &end) override {
        EXPECT_GE(end.offset, _open.at(stream).size());
        text += "closed ";
    }
    void end_stream(uint32_t, StreamId stream) override {
        details += _open.at(stream);
        _open.erase(stream);
    }
    StreamId open_file(const FileInfo &) override { return open_stream(); }
    void file_data(StreamId file, const Chunk &chunk) override {
        EXPECT_GE(chunk.offset, _open.at(file).size());
        _open.at(file) += chunk.bytes.text();
    }
    void close_file(StreamId file, const FileEnd &end) override {
        text += end.is_complete ? "file " : "part ";
        end_stream(0, file);
    }
    void discard_file(StreamId file) override { EXPECT_EQ(_open.erase(file), 1U); }

    ParserBudget &budget() override { return _budget; }
    Arena &arena() override { return _arena; }
    uint64_t offset(Direction direction) const override { return _offsets[direction]; }
    bool is_midstream() const override { return _is_midstream; }
    bool wanted(uint32_t) const override { return true; }
    bool stream_wanted(uint32_t) const override { return true; }
    bool files_wanted() const override { return true; }
    bool summary_wanted() const override { return true; }

    // HTTP/2 uses none of these.
    const Event &event() const override { std::abort(); }
    void upgrade(Direction, uint64_t) override { std::abort(); }
    MessageListener *listener() override { std::abort(); }

    ParserBudget _budget;
    Arena _arena;
    std::map<StreamId, std::string> _open; ///< the bytes of each body and file so far
    std::array<uint64_t, 2> _offsets{};
    StreamId _last_stream = own_stream;
    bool _is_midstream = false;
    bool _is_finished = false;
};

std::string frame_of(uint8_t type, uint8_t flags, uint32_t stream, const std::string &payload) {
    using test::number;
    return number(3, payload.size()) + number(1, type) + number(1, flags) + number(4, stream) +
           payload;
}

/// It is added to the dynamic table.
std::string header_of(const std::string &name, const std::string &value) {
    return '@' + test::counted(1, name) + test::counted(1, value);
}

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    using Frame = Http2Frame;
    constexpr uint8_t last = Frame::end_headers | Frame::end_stream;
    const std::string settings = frame_of(Frame::settings, 0, 0, number(2, 1) + number(4, 100));
    const std::string hello = std::string(Frame::preface) + settings;
    const std::string get = "\x82" + header_of(":path", "/a/../%u0041%c3%a9//b?c%2541+#d") +
                            header_of(":authority", "u@[::1]:80") + header_of("cookie", "a=%41");
    const std::string form = "\x83" + header_of("content-type", "multipart/form-data; boundary=b");
    const std::string part = "--b\r\nContent-Disposition: form-data; filename=f\r\n\r\nx\r\n--b--";
    const std::string deflated = std::string("\1\2\0\xFD\xFF", 5) + "hi";
    return {
        seed_of({client(hello + frame_of(Frame::headers, last, 1, get)),
                 server(settings + frame_of(Frame::push_promise, 4, 1, number(4, 2) + get)),
                 server(frame_of(Frame::headers, 4, 1,
                                 "\x88" + header_of("content-encoding", "deflate")) +
                        frame_of(Frame::data, Frame::padded, 1, "\1" + deflated + "p")),
                 server(frame_of(Frame::headers, last, 1, header_of("trailer", "t"))),
                 client(frame_of(Frame::rst_stream, 0, 2, number(4, 8)))}),
        seed_of(
            {client(hello + frame_of(Frame::headers, Frame::has_priority, 3, number(5, 9) + " ")),
             client(frame_of(Frame::continuation, 4, 3, form)),
             client(frame_of(Frame::data, Frame::end_stream, 3, part)),
             client(frame_of(Frame::headers, last, 5, "\x82\xBE\x7E\1v"), 20),
             client(frame_of(Frame::goaway, 0, 0, number(8, 1)))}),
        seed_of({server(settings + frame_of(Frame::headers, 4, 1,
                                            "\x8A" + header_of("content-range", "bytes 0-1/4"))),
                 server(frame_of(Frame::data, 0, 1, "ab"), 3),
                 server(frame_of(Frame::window_update, 0, 1, number(4, 7)))})};
}

void run(std::string_view input) {
    run_turns<Http2Transcript>(input);
}

} // namespace weir::fuzz
