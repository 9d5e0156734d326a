// The state machine of `HttpParser`, for one direction of a connection.
#pragma once

#include "proto/http/body.hh"
#include "proto/http/head.hh"
#include "proto/http/parser.hh"

namespace weir::proto {

/// What is kept of a message between its packets.
struct HttpReader {
    HttpHeadReader head;
    HttpBodyReader body;
    std::string held;          ///< bytes that may be the start of the next message
    uint64_t stray_bytes = 0;  ///< since the end that the head gives
    bool is_open = false;      ///< `on_head` was called, and `on_end` was not
    bool past_end = false;     ///< the body that the head declares is over, or there is none
    bool opens_tunnel = false; ///< the response opens a tunnel, or the request asks for one

    size_t footprint() const { return head.message().footprint() + body.footprint(); }
};

struct HttpParser::Shared {
    HttpBodyTools tools;
    LruPool<HttpReader> readers;
    HttpPairing::Store backlogs;
};

/// Parses one direction of one flow. An object lives only for one call.
class HttpParser::Stream {
  public:
    Stream(Shared &shared, HttpFlow &flow, Direction direction, const Chunk &chunk,
           HttpHandler &handler, const Event *event);

    void read();
    void close();

  private:
    using Mode = HttpFlow::Mode;

    // Between and inside heads: stream.cc
    void recover_from_eviction();
    void skip(uint64_t gap);
    void skip_preamble();
    void read_input();
    bool stops_in_message();
    void read_again(const std::string &bytes);
    void read_head();
    void note_start_line();
    bool is_quoted_line();
    bool may_be_quoted();
    bool cannot_be_http();
    bool accept_line();
    void refuse_line();
    bool cut_head();
    void begin_message();
    void set_transaction(uint32_t number);
    void pair_request();
    void note_excess_bytes(HttpReader &response);
    bool pair_response();
    MessagePosition position();

    // From the end of a head to the next one: stream_body.cc
    void begin_body(const HttpFraming &framing);
    void begin_headless_response(bool stray);
    void read_body();
    void read_optional_body();
    void add_held_to_body();
    void end_excess_bytes();
    void read_stray_bytes();
    void pass_stray_bytes(std::string_view bytes, uint64_t end);
    void end_body();
    void end_message(bool complete, uint64_t stream_end, std::string_view next_start = {});
    void await_next_message();

    uint64_t offset() const { return _input_end - _input.size(); }
    HttpMessage &message() { return _reader->head.message(); }
    bool sends_requests() const { return (_direction == to_server) != _flow._reversed; }
    bool awaited() const { return !sends_requests() && _flow._pairing.awaits_response(); }
    bool may_lack_head() const { return _flow._simple && awaited(); }
    /// Whether a start line must begin exactly here. If so, the rest of a line that does not begin
    /// like one is not searched.
    bool must_start_here() const {
        return _side.mode == Mode::fresh || (_side.mode == Mode::between && !sends_requests());
    }
    bool searched_enough() {
        return !_flow._recognised && message().head_end() > _shared.tools.limits.search_depth;
    }
    HttpBodyReader::Sink sink(uint64_t end) {
        return {_shared.tools, _handler, message(), end, _side.decompressed};
    }
    void report_malformed();
    void report_ambiguous();
    void enter_mode(Mode mode);

    Shared &_shared;
    ParserCounters &_counters;
    HttpFlow &_flow;
    HttpFlow::Side &_side;
    HttpFlow::Side &_other;
    HttpHandler &_handler;
    const Event *_event; ///< null if the bytes did not come from one
    HttpReader *_reader;
    std::string_view _input;
    uint64_t _input_end;
    Direction _direction;
    bool _saw_start_line = false;
};

} // namespace weir::proto
