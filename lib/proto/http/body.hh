// Reads the body of one HTTP message.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "proto/http/content_decoder.hh"
#include "proto/http/dechunker.hh"
#include "proto/http/parser.hh"

namespace weir::proto {

/// What the body readers of one engine share.
struct HttpBodyTools {
    ParserLimits limits;
    ParserCounters &counters;
    std::array<std::vector<uint8_t>, Codings::limit> decompressed{};
};

/// How many of `size` more decompressed bytes a stream may give, where it has been read up to
/// `stream_end`. They are added to `decompressed`. All messages of a stream share this allowance, so
/// that many small compression bombs cost no more than one large one.
size_t admit_decompressed(size_t size, uint64_t stream_end, uint64_t &decompressed,
                          const ParserLimits &limits);

class HttpBodyReader {
  public:
    enum class Progress : uint8_t { more, done, corrupt };

    /// Where the pieces of one call go.
    struct Sink {
        HttpBodyTools &tools;
        HttpHandler &handler;
        const HttpMessage &message;
        uint64_t input_end;     ///< the stream offset just past the input
        uint64_t &decompressed; ///< bytes, from all the bodies of this stream
    };

    void start(const HttpFraming &framing, const HttpMessage &message);
    Progress read(std::string_view &input, const Sink &sink);
    /// Takes all further bytes for part of the body, whatever its framing said.
    void extend();
    /// Passes over lost bytes. False if the body's end may have been among them.
    bool skip(uint64_t count);
    /// Passes on what was held back, and frees the decompressors.
    void finish(const Sink &sink);
    /// Frees the decompressors of a body that will not be finished.
    void abandon() { _decoder.start({}); }

    bool ends_with_stream() const { return !is_chunked() && !_framing.length; }
    bool done() const { return !is_chunked() && _framing.length && _consumed >= *_framing.length; }
    /// Whether some receivers would read on beyond the end that the head gives.
    bool uncertain() const { return _framing.uncertain; }
    uint64_t size() const { return _size; }
    /// The length of the decoded body so far, and the bytes that were lost at its end.
    Chunk end() const { return {{}, _decoded, _gap}; }
    /// See `MessageEnd`.
    bool is_intact() const {
        return _readable && !_decoder.is_damaged() && !_framing.codings.too_many;
    }
    bool ends_in_gap() const { return _ends_in_gap; }
    size_t footprint() const { return _decoder.footprint() + _first_line.capacity(); }

  private:
    enum class Chunks : uint8_t {
        none,
        expected, ///< the first line will show whether they are really used
        used,
        possible ///< the body is read as it is, though lenient receivers may find chunks in it
    };
    class Output;

    bool is_chunked() const { return _chunks == Chunks::expected || _chunks == Chunks::used; }
    void read_first_line(std::string_view &input, const Sink &sink);
    void read_chunks(std::string_view &input, const Sink &sink);
    void read_plain(std::string_view &input, const Sink &sink);
    void check_for_chunks(std::string_view bytes, const Sink &sink);
    void check_for_message(std::string_view bytes, const Sink &sink);
    void report_ambiguity(const Sink &sink);
    void decode(std::string_view piece, uint64_t stream_end, const Sink &sink);

    HttpFraming _framing;
    Dechunker _dechunker;
    ContentDecoder _decoder;
    std::string _first_line; ///< held back while chunks are `expected`
    uint64_t _consumed = 0;  ///< bytes read, including chunk framing
    uint64_t _size = 0;      ///< bytes read, not including chunk framing
    uint64_t _decoded = 0;
    uint64_t _gap = 0;    ///< bytes lost since the last piece
    uint64_t _recent = 0; ///< the last eight bytes in lower case, for `check_for_message`
    Chunks _chunks = Chunks::none;
    bool _verbatim = true;
    bool _readable = true; ///< it is wanted, and no compressed byte was lost
    bool _ambiguous = false;
    bool _ends_in_gap = false;
};

} // namespace weir::proto
