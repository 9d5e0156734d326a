// Runs conversations through the HTTP parser, and writes down what it finds.
#pragma once

#include <fmt/format.h>

#include "conversation.hh"
#include "detect/rules/narrowed_body.hh"
#include "proto/http/parser.hh"

namespace weir::test {

using namespace proto;

/// Bodies are narrowed, as for the rules.
/// A head is `<...>`, a body follows as it is, and `$` or `!` ends a whole or a cut message.
/// `<stray>` starts stray bytes, `(again)` another reading, and `BLOCK` marks what blocks inline.
class HttpTranscript : public HttpHandler {
  public:
    explicit HttpTranscript(const ParserLimits &limits = {}) : parser(limits, counters) {}
    virtual ~HttpTranscript() = default;

    template <typename Size>
    const std::string &run(const std::vector<Turn> &turns, Size &&size, bool midstream = false) {
        const auto lengths = play(turns, size, [&](Direction direction, const Chunk &chunk) {
            parser.feed(flow, direction, chunk, *this, midstream);
        });
        for (const Direction direction : {to_server, to_client})
            parser.close(flow, direction, {{}, lengths[direction], 0}, *this);
        return text += blocks;
    }

    void on_head(const HttpMessage &head) override {
        _body_end = 0;
        _narrowed[head.direction].abandon();
        text += head.stray ? "<stray>"
                : head.is_request()
                    ? fmt::format("<{} {} {}>", head.transaction, head.method(), head.uri())
                    : fmt::format("<{} {}>", head.transaction, head.status_code());
        details +=
            fmt::format("{}-{} [{}] [{}] [{}] [{}];", head.begin, head.head_end(),
                        head.status_message(), head.headers(), head.cookies(), host_of(head).name);
    }
    void on_body(const HttpMessage &head, const BodyPiece &body) override {
        _narrowed[head.direction].add(body, head.content_type(), head.is_request(), _storage,
                                      [&](const BodyPiece &narrow) { write(narrow); });
    }
    void on_end(const HttpMessage &head, const MessageEnd &end) override {
        _narrowed[head.direction].finish([&](const BodyPiece &narrow) { write(narrow); });
        text += end.complete ? "$" : "!";
        details +=
            fmt::format("{} ends at {} with {};", head.version(), end.stream_end, end.body_size);
    }
    void on_tunnel(const HttpMessage &) override { text += "(tunnel)"; }
    void on_anomaly(Anomaly anomaly) override { text += mark_of(anomaly); }
    // Where in a body this comes depends on the cuts, so it is written at the end.
    void on_uninspected(Anomaly anomaly) override {
        blocks += fmt::format("BLOCK{}", mark_of(anomaly));
    }

    ParserCounters counters;
    HttpParser parser;
    HttpFlow flow{};
    std::string text;
    std::string details;
    std::string blocks;

  private:
    void write(const BodyPiece &body) {
        if (body.chunk.gap != 0)
            text += fmt::format("(lost {})", body.chunk.gap);
        if (body.chunk.offset < _body_end)
            text += "(again)";
        _body_end = body.chunk.offset + body.chunk.bytes.size;
        text += body.chunk.bytes.text();
    }

    std::array<detect::rules::NarrowedBody, 2> _narrowed;
    std::string _storage;
    uint64_t _body_end = 0;
};

} // namespace weir::test
