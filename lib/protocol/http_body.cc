#include "protocol/http_body.hh"

#include "protocol/ascii.hh"

namespace weir {
namespace {

constexpr size_t most_spare_inflaters = 64;

bool is_compressed(Coding coding) {
    return coding == Coding::gzip || coding == Coding::deflate;
}

} // namespace

void HttpBodyReader::start(const HttpFraming &framing, const HttpMessage &message) {
    _text.start(message.is_request() ? std::string_view() : message.content_type());
    _framing = framing;
    _inflater.reset(); // of a message that was released half read
    _size = _decoded = _gap = 0;
    _readable = true;
    if (framing.chunked)
        _dechunker.start();
}

HttpBodyReader::Progress HttpBodyReader::read(std::string_view &input, const Sink &sink) {
    if (!_framing.chunked) {
        const std::string_view piece =
            ascii::take(input, _framing.length ? *_framing.length - _size : input.size());
        decode(piece, sink.input_end - input.size(), sink);
        return done() ? Progress::done : Progress::more;
    }
    while (!input.empty() && _dechunker.state() == Dechunker::State::running) {
        const std::string_view piece = _dechunker.read(input);
        decode(piece, sink.input_end - input.size(), sink);
    }
    if (_dechunker.state() == Dechunker::State::running)
        return Progress::more;
    return _dechunker.state() == Dechunker::State::finished ? Progress::done : Progress::corrupt;
}

bool HttpBodyReader::skip(uint64_t count, const Sink &sink) {
    deliver(_text.settle(), sink.input_end, sink);
    if (_framing.chunked ? !_dechunker.skip(count)
                         : _framing.length && count > *_framing.length - _size)
        return false;
    _text.skip(count);
    _size += count;
    _decoded += count;
    _gap += count;
    _readable &= !is_compressed(_framing.coding);
    return true;
}

void HttpBodyReader::finish(const Sink &sink) {
    deliver(_text.settle(), sink.input_end, sink);
    if (_inflater && sink.tools.spare_inflaters.size() < most_spare_inflaters)
        sink.tools.spare_inflaters.push_back(std::move(_inflater));
    _inflater.reset();
}

void HttpBodyReader::decode(std::string_view piece, uint64_t stream_end, const Sink &sink) {
    _size += piece.size();
    _readable = _readable && sink.handler.wants_bodies();
    if (piece.empty() || !_readable)
        return;
    if (_framing.coding != Coding::identity && !_inflater)
        choose_decoding(piece.front(), sink);
    if (_inflater)
        inflate(piece, stream_end, sink);
    else
        narrow(piece, stream_end, sink);
}

void HttpBodyReader::choose_decoding(uint8_t first_byte, const Sink &sink) {
    if (_framing.coding == Coding::unknown ||
        (_framing.coding == Coding::gzip && !Inflater::is_wrapped(first_byte))) {
        ++sink.tools.counters.undecoded;
        _framing.coding = Coding::identity;
        return;
    }
    auto &spares = sink.tools.spare_inflaters;
    if (spares.empty()) {
        _inflater = std::make_unique<Inflater>();
    } else {
        _inflater = std::move(spares.back());
        spares.pop_back();
    }
    _inflater->start(first_byte, sink.tools.limits);
}

void HttpBodyReader::inflate(std::string_view piece, uint64_t stream_end, const Sink &sink) {
    std::vector<uint8_t> &output = sink.tools.inflated;
    for (size_t size = output.size(); size == output.size();) {
        size = _inflater->inflate(piece, output.data(), output.size());
        narrow(Bytes{output.data(), size}.text(), stream_end - piece.size(), sink);
    }
    _readable = _inflater->state() == Inflater::State::running;
    if (_inflater->state() == Inflater::State::corrupt) {
        ++sink.tools.counters.malformed;
        sink.handler.on_anomaly(Anomaly::bad_message);
    } else if (_inflater->state() == Inflater::State::limited) {
        ++sink.tools.counters.inflate_limited;
        sink.handler.on_anomaly(Anomaly::message_limit);
    }
}

void HttpBodyReader::narrow(std::string_view piece, uint64_t stream_end, const Sink &sink) {
    deliver(_text.narrow(piece, sink.tools.narrowed), stream_end, sink);
}

void HttpBodyReader::deliver(std::string_view piece, uint64_t stream_end, const Sink &sink) {
    if (piece.empty())
        return;
    const bool verbatim = !_framing.chunked && !_inflater && !_text.is_wide();
    sink.handler.on_body(sink.message,
                         {{ascii::bytes_of(piece), _decoded, _gap}, stream_end, verbatim});
    _decoded += piece.size();
    _gap = 0;
}

} // namespace weir
