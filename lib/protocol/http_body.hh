// Reads the body of one HTTP message.
#pragma once

#include <memory>
#include <vector>

#include "protocol/dechunker.hh"
#include "protocol/http_head.hh"
#include "protocol/http_parser.hh"
#include "protocol/inflater.hh"
#include "protocol/wide_text.hh"

namespace weir {

/// What the body readers of one engine share.
struct HttpBodyTools {
    ParserLimits limits;
    ParserCounters &counters;
    std::vector<std::unique_ptr<Inflater>> spare_inflaters{};
    std::vector<uint8_t> inflated = std::vector<uint8_t>(64 * size_t{1024});
    std::string narrowed{};
};

class HttpBodyReader {
  public:
    enum class Progress : uint8_t { more, done, corrupt };

    /// Where the pieces of one call go.
    struct Sink {
        HttpBodyTools &tools;
        HttpHandler &handler;
        const HttpMessage &message;
        uint64_t input_end; ///< the stream offset just past the input
    };

    /// Without chunks or a length, the body lasts until the stream ends.
    void start(const HttpFraming &framing, const HttpMessage &message);
    Progress read(std::string_view &input, const Sink &sink);
    /// Passes over lost bytes. False if the body's end may have been among them.
    bool skip(uint64_t count, const Sink &sink);
    /// Passes on what was held back, and returns what was borrowed from the tools.
    void finish(const Sink &sink);

    bool ends_with_stream() const { return !_framing.chunked && !_framing.length; }
    bool done() const { return !_framing.chunked && _framing.length == _size; }
    uint64_t size() const { return _size; }
    size_t footprint() const { return _inflater ? Inflater::footprint : 0; }

  private:
    void decode(std::string_view piece, uint64_t stream_end, const Sink &sink);
    void choose_decoding(uint8_t first_byte, const Sink &sink);
    void inflate(std::string_view piece, uint64_t stream_end, const Sink &sink);
    void narrow(std::string_view piece, uint64_t stream_end, const Sink &sink);
    void deliver(std::string_view piece, uint64_t stream_end, const Sink &sink);

    HttpFraming _framing;
    Dechunker _dechunker;
    WideText _text;
    std::unique_ptr<Inflater> _inflater;
    uint64_t _size = 0;
    uint64_t _decoded = 0;
    uint64_t _gap = 0;     ///< since the last piece
    bool _readable = true; ///< it is wanted, and no compressed byte was lost, bad or too many
};

} // namespace weir
