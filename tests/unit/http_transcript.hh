// Runs conversations through the HTTP parser, and writes down what it finds.
#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "protocol/ascii.hh"
#include "protocol/http_parser.hh"

namespace weir::test {

/// What one end sends before the other speaks, after losing `gap` bytes.
struct Turn {
    Direction direction;
    std::string bytes;
    uint64_t gap = 0;
};

/// Calls `feed(direction, chunk)` for pieces of `size()` bytes, each in memory of its own that is
/// freed after the call. Returns the streams' lengths.
template <typename Size, typename Feed>
std::array<uint64_t, 2> play(const std::vector<Turn> &turns, Size &&size, Feed &&feed) {
    std::array<uint64_t, 2> offsets{};
    for (const Turn &turn : turns) {
        uint64_t gap = turn.gap;
        for (std::string_view rest = turn.bytes; !rest.empty(); gap = 0) {
            const std::string_view piece = ascii::take(rest, size());
            const std::vector<uint8_t> copy(piece.begin(), piece.end());
            uint64_t &offset = offsets[turn.direction];
            feed(turn.direction, Chunk{{copy.data(), copy.size()}, offset + gap, gap});
            offset += gap + copy.size();
        }
    }
    return offsets;
}

/// A head is `<...>`, a body follows as it is, and `$` or `!` ends a whole or a cut message.
class HttpTranscript final : public HttpHandler {
  public:
    explicit HttpTranscript(const ParserLimits &limits = {}) : parser(limits, counters) {}

    template <typename Size>
    const std::string &run(const std::vector<Turn> &turns, Size &&size, bool picked_up = false) {
        const auto lengths = play(turns, size, [&](Direction direction, const Chunk &chunk) {
            parser.feed(flow, direction, chunk, *this, picked_up);
        });
        for (const Direction direction : {to_server, to_client})
            parser.close(flow, direction, {{}, lengths[direction], 0}, *this);
        return text;
    }

    void on_head(const HttpMessage &head) override {
        text += head.is_request()
                    ? fmt::format("<{} {} {}>", head.transaction, head.method(), head.uri())
                    : fmt::format("<{} {}>", head.transaction, head.status_code());
        details +=
            fmt::format("{}-{} [{}] [{}] [{}] [{}];", head.begin, head.head_end(),
                        head.status_message(), head.headers(), head.cookies(), head.header("host"));
    }
    void on_body(const HttpMessage &, const HttpBody &body) override {
        if (body.chunk.gap != 0)
            text += fmt::format("(lost {})", body.chunk.gap);
        text += body.chunk.bytes.text();
    }
    void on_end(const HttpMessage &head, const HttpEnd &end) override {
        text += end.complete ? "$" : "!";
        details +=
            fmt::format("{} ends at {} with {};", head.version(), end.stream_end, end.body_size);
    }
    void on_tunnel(const HttpMessage &) override { text += "(tunnel)"; }
    void on_anomaly(Anomaly anomaly) override {
        text += anomaly == Anomaly::bad_message ? "(bad)" : "(limit)";
    }

    ParserCounters counters;
    HttpParser parser;
    HttpFlow flow{};
    std::string text;
    std::string details;
};

} // namespace weir::test
