#include "proto/http/body.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

constexpr size_t longest_first_line = 256;
constexpr size_t buffer_size = 65'536;

/// Whether `recent`, which holds the latest byte in its low end, ends with `text`.
constexpr bool ends_with(uint64_t recent, std::string_view text) {
    for (size_t at = text.size(); at-- > 0; recent >>= 8)
        if (static_cast<char>(recent) != text[at])
            return false;
    return true;
}

} // namespace

size_t admit_decompressed(size_t size, uint64_t stream_end, uint64_t &decompressed,
                          const ParserLimits &limits) {
    uint64_t ratio_budget = 0;
    if (__builtin_mul_overflow(stream_end, limits.inflate_ratio, &ratio_budget))
        ratio_budget = UINT64_MAX;
    const uint64_t allowance = std::max(ratio_budget, ratio_budget + limits.inflate_allowance);
    const uint64_t admitted =
        std::min<uint64_t>(size, allowance - std::min(allowance, decompressed));
    decompressed += admitted;
    return admitted;
}

/// Takes what the decoder makes of the bytes before `stream_end`, and gives it to the handler.
class HttpBodyReader::Output final : public ContentDecoder::Output {
  public:
    Output(HttpBodyReader &body, const Sink &sink, uint64_t stream_end)
        : _body(body), _sink(sink), _stream_end(stream_end) {}

  private:
    using Fault = ContentDecoder::Fault;

    void on_decoded(std::string_view piece) override {
        if (piece.empty())
            return;
        const Chunk chunk{ascii::bytes_of(piece), _body._decoded, std::exchange(_body._gap, 0)};
        _body._decoded += piece.size();
        _sink.handler.on_body(_sink.message,
                              {chunk, _stream_end, _body._verbatim, _body._decoder.is_past_end(),
                               _body._decoder.is_damaged()});
    }

    void on_restart() override { _body._decoded = 0; }

    void on_fault(Fault fault) override {
        ParserCounters &counters = _sink.tools.counters;
        ++(fault == Fault::limited ? counters.inflate_limited : counters.undecoded);
        if (fault == Fault::not_decoded)
            _sink.handler.on_anomaly(Anomaly::bad_encoding);
        else
            _sink.handler.on_uninspected(fault == Fault::limited ? Anomaly::message_limit
                                                                 : Anomaly::bad_encoding);
    }

    size_t admit(size_t size, uint64_t so_far) override {
        const ParserLimits &limits = _sink.tools.limits;
        return admit_decompressed(std::min<uint64_t>(size, limits.inflate_size - so_far),
                                  _stream_end, _sink.decompressed, limits);
    }

    std::vector<uint8_t> &buffer(size_t stage) override {
        _sink.tools.decompressed[stage].resize(buffer_size);
        return _sink.tools.decompressed[stage];
    }

    bool wants_checksums() const override { return _sink.handler.wants_checksums(); }

    HttpBodyReader &_body;
    const Sink &_sink;
    uint64_t _stream_end;
};

void HttpBodyReader::start(const HttpFraming &framing, const HttpMessage &message) {
    _framing = framing;
    _dechunker = {};
    _decoder.start(framing.codings);
    _first_line.clear();
    _consumed = _size = _decoded = _gap = _recent = 0;
    _chunks = framing.chunked ? Chunks::expected : Chunks::none;
    _verbatim = !framing.chunked && !_decoder.has_codings() && !message.stray;
    _readable = true;
    _ambiguous = _ends_in_gap = false;
}

HttpBodyReader::Progress HttpBodyReader::read(std::string_view &input, const Sink &sink) {
    if (_chunks == Chunks::expected)
        read_first_line(input, sink);
    if (_chunks == Chunks::used)
        read_chunks(input, sink);
    if (_chunks == Chunks::used && _dechunker.corrupt())
        return Progress::corrupt;
    if (!is_chunked() && !done())
        read_plain(input, sink);
    return done() ? Progress::done : Progress::more;
}

void HttpBodyReader::extend() {
    _chunks = Chunks::none;
    _framing.length.reset();
    _framing.may_end_early = false;
}

bool HttpBodyReader::skip(uint64_t count) {
    _ends_in_gap = is_chunked() ? !_dechunker.skip(count)
                                : _framing.length && count > *_framing.length - _consumed;
    if (_ends_in_gap && is_chunked())
        return false;
    if (_ends_in_gap)
        count = *_framing.length - _consumed;
    if (_chunks == Chunks::possible)
        _chunks = Chunks::none;
    _consumed += count;
    _size += count;
    _decoded += count;
    _gap += count;
    if (_decoder.has_codings()) {
        _readable = false;
        abandon();
    }
    return !_ends_in_gap;
}

void HttpBodyReader::finish(const Sink &sink) {
    Output output(*this, sink, sink.input_end);
    _decoder.finish(output);
}

void HttpBodyReader::read_first_line(std::string_view &input, const Sink &sink) {
    while (!input.empty()) {
        _first_line += input.front();
        _dechunker.read(input);
        if (_dechunker.corrupt() || _dechunker.saw_junk() ||
            (_framing.uncertain && _dechunker.saw_metadata()) ||
            _first_line.size() == longest_first_line)
            break;
        if (_dechunker.chunks() != 0 || _dechunker.saw_metadata()) {
            _chunks = Chunks::used;
            _consumed = _first_line.size();
            return;
        }
        if (input.empty())
            return;
    }

    // The chunks were declared but are not used, so the body is read as it is.
    ++sink.tools.counters.malformed;
    sink.handler.on_anomaly(Anomaly::bad_message);
    _chunks = Chunks::possible;
    _dechunker = {};
    _framing.uncertain = _framing.may_end_early = true;
    if (_framing.length)
        _framing.length = std::max<uint64_t>(*_framing.length, _first_line.size());
    Sink earlier = sink;
    earlier.input_end -= input.size();
    std::string_view line = _first_line;
    read_plain(line, earlier);
}

void HttpBodyReader::read_chunks(std::string_view &input, const Sink &sink) {
    while (!input.empty() && !_dechunker.finished() && !_dechunker.corrupt()) {
        const std::string_view before = input;
        const std::string_view data = _dechunker.read(input);
        const std::string_view used = before.substr(0, before.size() - input.size());
        _consumed += used.size();
        decode(data, sink.input_end - input.size(), sink);
        check_for_message(used, sink);
        // A receiver that ignores the framing takes extensions and trailers for content.
        if (_dechunker.ambiguous() || _dechunker.corrupt() ||
            (_framing.uncertain && _dechunker.saw_metadata()))
            report_ambiguity(sink);
    }
    if (!_dechunker.finished())
        return;
    // A receiver that goes by the length instead may read further.
    _chunks = Chunks::none;
    _framing.length = _framing.uncertain ? _framing.length.value_or(0) : 0;
}

void HttpBodyReader::read_plain(std::string_view &input, const Sink &sink) {
    const std::string_view piece =
        ascii::take(input, _framing.length ? *_framing.length - _consumed : input.size());
    _consumed += piece.size();
    decode(piece, sink.input_end - input.size(), sink);
    if (_chunks == Chunks::possible)
        check_for_chunks(piece, sink);
    check_for_message(piece, sink);
}

/// Reports an ambiguity if a lenient receiver could find chunks in a body that is read here as
/// plain bytes. A single chunk is harmless, since its data is a contiguous part of what is
/// inspected, unless the receiver goes on to decompress that data.
void HttpBodyReader::check_for_chunks(std::string_view bytes, const Sink &sink) {
    while (!bytes.empty() && !_dechunker.finished() && !_dechunker.corrupt())
        _dechunker.read(bytes);
    if (_dechunker.ambiguous() || _dechunker.chunks() > (_framing.codings.count == 0 ? 1 : 0))
        report_ambiguity(sink);
}

/// Reports an ambiguity if the body holds what looks like a start line. A receiver that ends the
/// body sooner could take that for another message, which is not parsed here.
void HttpBodyReader::check_for_message(std::string_view bytes, const Sink &sink) {
    if (!_framing.may_end_early)
        return;
    for (const char byte : bytes) {
        const bool has_version = ends_with(_recent, "http/") && ascii::is_digit(byte);
        _recent = _recent << 8 | static_cast<uint8_t>(ascii::to_lower(byte));
        if (has_version || (sink.message.is_request() && ends_with(_recent, "get /")))
            return report_ambiguity(sink);
    }
}

void HttpBodyReader::report_ambiguity(const Sink &sink) {
    if (std::exchange(_ambiguous, true))
        return;
    ++sink.tools.counters.malformed;
    sink.handler.on_uninspected(Anomaly::bad_message);
}

void HttpBodyReader::decode(std::string_view piece, uint64_t stream_end, const Sink &sink) {
    if (piece.empty())
        return;
    const bool is_first = _size == 0;
    _size += piece.size();
    _readable = _readable && sink.handler.wants_bodies();
    if (!_readable)
        return;
    if (is_first && _framing.codings.too_many) {
        ++sink.tools.counters.inflate_limited;
        sink.handler.on_uninspected(Anomaly::message_limit);
    }
    Output output(*this, sink, stream_end);
    _decoder.write(piece, output);
}

} // namespace weir::proto
