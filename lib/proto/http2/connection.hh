// One HTTP/2 connection in the application layer.
#pragma once

#include "base/lru_pool.hh"
#include "proto/http2/session.hh"
#include "proto/preamble.hh"

namespace weir::proto {

struct SharedHttp2 {
    explicit SharedHttp2(ParserBudget &budget)
        : tools{budget.limits, budget.counters},
          sessions(budget.limits.memory, budget.counters.evictions, budget.limits.pools,
                   [](Http2Session &evicted) { evicted.streams.list_outputs(*evicted.orphans); }) {}

    HttpBodyTools tools;
    LruPool<Http2Session> sessions;
    Http2HeadWriter writer;
    Http2Detail described; ///< what `summary` last returned
};

/// The client's preface confirms the protocol. So does a server's first SETTINGS frame, if it has any
/// settings or follows an upgrade. In midstream, a HEADERS frame does if it begins with a
/// pseudo-header. No state is kept before that but the position in the frames.
class Http2Connection final : public Parser {
  public:
    explicit Http2Connection(ParserContext &context);
    ~Http2Connection() override { _shared.sessions.destroy(_session); }

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override;
    void tunnel_begins(Direction direction) override;
    void close(Direction direction, const Chunk &end, ParserContext &context) override;
    void end(ParserContext &context) override;
    const Transaction *summary() const override;
    Transaction *current_transaction(Direction direction, Arena &arena) const override;

  private:
    using Found = Http2FrameReader::Found;
    using Start = Http2FrameReader::Start;

    struct Side {
        Http2FrameReader frames;
        uint64_t offset = 0; ///< just past the bytes that have been read
        /// Before the protocol is confirmed: the first bytes of the present frame's content.
        std::array<char, Http2Frame::priority_size + 1> opening{};
        uint8_t opening_size = 0;
        uint8_t frame_count = 0;    ///< before the protocol is confirmed
        bool has_begun = false;     ///< it has had the preface or a frame of a known type
        bool is_whole = false;      ///< no frame can have been missed
        bool is_in_session = false; ///< the session knows of the present frame
    };

    void start(Direction direction, bool is_midstream);
    void read(Direction direction, std::string_view input, uint64_t input_end);
    void examine(Direction direction, Found found);
    void examine_content(Direction direction);
    void confirm(Direction client);
    const HttpMessage *upgrade_request(Direction client) const;
    void begin_session();
    void handle(Direction direction, Found found);
    void skip(Direction direction, uint64_t count);
    void recover_from_eviction();
    void weigh();
    bool is_other_protocol(Direction direction) const;
    std::shared_ptr<const Http2Exchange> latest(Direction sender) const;
    Direction sender_in(Direction direction) const {
        return direction == _client ? to_server : to_client;
    }
    Http2Session &session() { return *_shared.sessions.find(_session); }
    Http2Call call() {
        return {*_context,
                _shared.tools,
                _shared.writer,
                _client,
                {_sides[_client].offset, _sides[opposite(_client)].offset},
                _decompressed};
    }

    SharedHttp2 &_shared;
    ParserContext *_context = nullptr; ///< of the present call
    std::array<Side, 2> _sides;
    std::array<uint64_t, 2> _decompressed{};
    Http2OpenOutputs _orphans; ///< what an evicted session has left open
    Preamble _preamble{};
    PoolHandle _session{}; ///< zero until the protocol is confirmed
    uint32_t _transaction_count = 0;
    Direction _client = to_server; ///< in which the client sends
};

} // namespace weir::proto
