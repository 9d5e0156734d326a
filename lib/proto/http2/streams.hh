// The streams of one HTTP/2 connection. It turns frames into messages and transactions.
#pragma once

#include <map>

#include "proto/http2/body.hh"
#include "proto/http2/head_writer.hh"

namespace weir::proto {

/// What the streams need during one call of the parser.
struct Http2Call {
    void report_malformed() const {
        ++tools.counters.malformed;
        context.report(Anomaly::bad_message);
    }
    void report_unreadable() const {
        ++tools.counters.malformed;
        context.report_uninspected(Anomaly::bad_message);
    }

    ParserContext &context;
    HttpBodyTools &tools;
    Http2HeadWriter &writer;               ///< it has the headers of the present block
    Direction client;                      ///< in which the client sends
    std::array<uint64_t, 2> offsets;       ///< by sender: how far the connection has been read
    std::array<uint64_t, 2> &decompressed; ///< by sender: bytes of headers and of bodies
};

/// A `sender` is `to_server` for the client, whichever direction of the flow that has.
class Http2Streams {
  public:
    /// With more open streams than this, the one of the lowest number is ended.
    static constexpr size_t most_streams = 4096;

    /// A header block, with what its frames say besides.
    struct Headers {
        Http2Frame frame; ///< the first one. A push has the number of the promised stream
        bool is_continued = false;
        std::optional<uint8_t> priority{};
        Http2Numbers table_sizes{};
        bool is_truncated = false;
    };

    explicit Http2Streams(uint32_t first_number = 0) : _count(first_number) {}

    /// Takes the headers out of `call.writer`.
    void add_headers(Direction sender, const Headers &headers, Http2Call &call);
    /// The request with which HTTP/1 has asked for an upgrade is that of stream 1.
    void add_upgrade_request(const HttpMessage &request, Http2Call &call);
    /// `lost` bytes of the DATA frame come before these.
    void add_data(Direction sender, uint32_t stream, uint64_t lost, std::string_view bytes,
                  Http2Call &call);
    void end_data_frame(Direction sender, const Http2Frame &frame, Http2Call &call);
    /// Takes a frame of any other type, or only the start of its content.
    void add_control_frame(Direction sender, const Http2Frame &frame, Bytes content,
                           Http2Call &call);
    /// No body of this sender can go on, since its direction has ended or has lost frames.
    void cut_bodies(Direction sender, Http2Body::End how, Http2Call &call);
    void end_all(Http2Call &call);

    /// The transaction of this sender's latest frame, or else the latest that has ended, or null.
    std::shared_ptr<const Http2Exchange> latest(Direction sender) const;
    /// How many transactions have begun.
    uint32_t count() const { return _count; }
    void list_outputs(Http2OpenOutputs &outputs) const;
    size_t footprint() const { return _weight + _last_ended_weight; }

  private:
    /// After a reset, frames that were under way may still come. So many streams wait for those.
    static constexpr size_t most_reset_streams = 16;

    struct Stream {
        /// Events share the exchange until they are delivered, so it is copied before it changes.
        Http2Side &change(Direction sender);
        Http2Detail &detail(Direction sender, Http2Call &call) const;

        std::shared_ptr<Http2Exchange> exchange;
        std::array<std::unique_ptr<Http2Body>, 2> bodies;
        std::array<bool, 2> has_ended{};
        std::array<bool, 2> has_reset{};
        size_t weight = 0;
    };

    Stream begin(uint32_t id, Http2Call &call);
    Stream &find_or_begin(uint32_t id, Direction sender, Http2Call &call);
    void make_room(Http2Call &call);
    void note_frame(Stream &stream, Direction sender, uint8_t type);
    void keep_block(Stream &stream, Direction sender,
                    const std::shared_ptr<const Http2Block> &block, bool is_head, Http2Call &call);
    void raise_block(Stream &stream, Direction sender,
                     const std::shared_ptr<const Http2Block> &block, bool is_message,
                     Http2Call &call);
    void begin_headless_body(Stream &stream, Direction sender, Http2Call &call);
    void end_body(Stream &stream, Direction sender, Http2Body::End how, Http2Call &call);
    void reset(Stream &stream, Direction sender, Http2Call &call);
    void raise_frames(const Stream &stream, Direction sender, Http2Call &call);
    void raise_end(Stream &stream, Http2Call &call);
    void remove(uint32_t id, Http2Call &call);
    void remove_or_weigh(Stream &stream, Http2Call &call);
    void weigh(Stream &stream);
    Http2BodyCall body_call(const Stream &stream, Direction sender, Http2Call &call);

    std::map<uint32_t, Stream> _streams;
    std::vector<uint32_t> _reset_streams; ///< oldest first
    std::shared_ptr<const Http2Exchange> _last_ended;
    std::array<uint32_t, 2> _latest{}; ///< by sender: the stream of its latest frame
    std::array<uint32_t, 2>
        _highest{}; ///< of the even and of the odd streams that have had headers
    uint32_t _count;
    size_t _weight = 0;
    size_t _last_ended_weight = 0;
};

} // namespace weir::proto
