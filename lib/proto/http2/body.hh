// Passes the body of one HTTP/2 message on, as a nested stream and as files.
#pragma once

#include "proto/http/body.hh"
#include "proto/http/files.hh"
#include "proto/http2/fields.hh"

namespace weir::proto {

/// What a body needs during one call of the parser.
struct Http2BodyCall {
    ParserContext &context;
    HttpBodyTools &tools;
    uint64_t stream_end;    ///< the offset in the connection just past the present bytes
    uint64_t &decompressed; ///< bytes, from all that was sent in this direction
    BodyFiles::MakeCarrier detail;
};

/// The streams and the files that a parser has opened and must still end.
struct Http2OpenOutputs {
    std::vector<StreamId> bodies, files;

    void abandon(ParserContext &context);
};

class Http2Body {
  public:
    enum class End : uint8_t { complete, cut, in_gap };

    /// `head` describes the body, and `request` is that of a response, if it is known.
    Http2Body(std::shared_ptr<const Http2Block> head, std::shared_ptr<const Http2Block> request,
              ParserContext &context);

    /// `own_stream` if nothing reads the body.
    StreamId stream() const { return _stream; }
    bool belongs_to(const Http2Block &block) const { return _head.get() == &block; }
    void add(std::string_view bytes, const Http2BodyCall &call);
    void skip(uint64_t count) { _reader.skip(count); }
    void end(End how, const Http2BodyCall &call);
    /// For a body that is dropped without `end`.
    void list_outputs(Http2OpenOutputs &outputs) const;
    size_t footprint() const { return sizeof(*this) + sizeof(BodyFiles) + _reader.footprint(); }

  private:
    class Handler;

    void add_to_stream(const Chunk &piece, const Http2BodyCall &call);
    void open_files(const Http2BodyCall &call);
    const HttpMessage *request() const { return _request ? &_request->message : nullptr; }
    bool has_files(ParserContext &context) const;

    std::shared_ptr<const Http2Block> _head, _request;
    HttpBodyReader _reader;
    std::unique_ptr<BodyFiles> _files; ///< null until the first byte
    StreamId _stream;
    uint64_t _stream_size = 0;
    uint64_t _restarted_at = 0; ///< the offset in the nested stream at which the body last began
};

} // namespace weir::proto
