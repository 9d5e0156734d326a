#include "proto/http2/body.hh"

#include "base/text_file.hh"
#include "proto/http2/head_writer.hh"

namespace weir::proto {

void Http2OpenOutputs::abandon(ParserContext &context) {
    for (const StreamId body : std::exchange(bodies, {}))
        context.end_stream(http2_event::body, body);
    for (const StreamId file : std::exchange(files, {}))
        context.close_file(file, {});
}

/// It lasts for one call.
class Http2Body::Handler final : public HttpHandler {
  public:
    Handler(Http2Body &body, const Http2BodyCall &call) : _body(body), _call(call) {}

    HttpBodyReader::Sink sink() {
        return {_call.tools, *this, _body._head->message, _call.stream_end, _call.decompressed};
    }

  private:
    void on_body(const HttpMessage &, const BodyPiece &piece) override {
        if (_body.has_files(_call.context)) {
            if (_body._files && piece.chunk.offset == 0) // the body starts again
                std::exchange(_body._files, nullptr)->discard(_call.context);
            _body.open_files(_call);
            _body._files->add(piece, _call.detail, _call.context);
        }
        _body.add_to_stream(piece.chunk, _call);
    }
    void on_anomaly(Anomaly anomaly) override { _call.context.report(anomaly); }
    void on_uninspected(Anomaly anomaly) override { _call.context.report_uninspected(anomaly); }
    bool wants_bodies() const override {
        return _body._stream != own_stream || _body.has_files(_call.context);
    }
    bool wants_checksums() const override { return _call.context.files_wanted(); }

    Http2Body &_body;
    const Http2BodyCall &_call;
};

Http2Body::Http2Body(std::shared_ptr<const Http2Block> head,
                     std::shared_ptr<const Http2Block> request, ParserContext &context)
    : _head(std::move(head)), _request(std::move(request)),
      _stream(context.stream_wanted(http2_event::body) ? context.open_stream() : own_stream) {
    _reader.start(http2_framing(_head->message), _head->message);
}

/// What follows a CONNECT is a tunnel's bytes, and no file.
bool Http2Body::has_files(ParserContext &context) const {
    return context.files_wanted() && !(request() && request()->method() == "CONNECT");
}

void Http2Body::open_files(const Http2BodyCall &call) {
    if (!_files)
        _files = std::make_unique<BodyFiles>(_head->message, request(), call.detail, call.context);
}

// A message has one stream. So if its body turns out not to be in its coding, the bytes as they were
// sent follow whatever was decoded.
void Http2Body::add_to_stream(const Chunk &piece, const Http2BodyCall &call) {
    if (_stream == own_stream)
        return;
    if (piece.offset == 0)
        _restarted_at = _stream_size;
    const Chunk moved{piece.bytes, _restarted_at + piece.offset, piece.gap};
    _stream_size = moved.offset + moved.bytes.size;
    call.context.stream_data(http2_event::body, _stream, _head->message.direction, moved,
                             &call.detail());
}

void Http2Body::add(std::string_view bytes, const Http2BodyCall &call) {
    Handler handler(*this, call);
    _reader.read(bytes, handler.sink());
}

void Http2Body::end(End how, const Http2BodyCall &call) {
    Handler handler(*this, call);
    _reader.finish(handler.sink());
    MessageEnd end;
    end.body_size = _reader.size();
    end.body_end = _reader.end();
    end.is_body_intact = _reader.is_intact();
    end.ends_in_gap = how == End::in_gap;
    end.complete = how == End::complete;

    const auto declared = number_in<uint64_t>(_head->message.header("content-length"));
    if (end.complete && end.body_size != 0 && declared && *declared != end.body_size) {
        ++call.tools.counters.malformed;
        call.context.report(Anomaly::bad_message);
        end.is_body_intact = false;
    }
    // A body is a file even if none of its bytes could be read.
    if (end.body_size != 0 && (!end.is_body_intact || end.body_end.gap != 0) &&
        has_files(call.context))
        open_files(call);
    if (_files)
        _files->end(end, call.detail, call.context);

    if (_stream == own_stream)
        return;
    end.body_end.offset = std::max(_stream_size, _restarted_at + end.body_end.offset);
    if (end.complete)
        call.context.close_stream(http2_event::body, _stream, _head->message.direction,
                                  end.body_end);
    call.context.end_stream(http2_event::body, _stream);
}

void Http2Body::list_outputs(Http2OpenOutputs &outputs) const {
    if (_stream != own_stream)
        outputs.bodies.push_back(_stream);
    if (_files)
        _files->list_open_files(outputs.files);
}

} // namespace weir::proto
