// What is kept of an HTTP/2 connection under the memory cap. It puts frames and header blocks
// together, and passes them on to the streams.
#pragma once

#include "proto/http2/hpack.hh"
#include "proto/http2/streams.hh"

namespace weir::proto {

/// A `sender` is `to_server` for the client, whichever direction of the flow that has.
class Http2Session {
  public:
    /// A SETTINGS frame may have so many settings.
    static constexpr size_t most_settings = 256;

    void begin_frame(Direction sender, const Http2Frame &frame, Http2Call &call);
    /// `lost` bytes of the frame's content come before these.
    void add_content(Direction sender, const Http2Frame &frame, uint64_t lost,
                     std::string_view bytes, Http2Call &call);
    void end_frame(Direction sender, const Http2Frame &frame, Http2Call &call);
    /// Frames of this sender were lost, or were never seen.
    void lose_frames(Direction sender, Http2Call &call);
    /// Passes on what there is of a header block, and ends the bodies.
    void close(Direction sender, Http2Call &call);

    size_t footprint() const;

    Http2Streams streams;
    /// Where to leave the open streams and files, if the session is evicted.
    Http2OpenOutputs *orphans = nullptr;

  private:
    struct Side {
        HpackDecoder hpack;
        std::string content; ///< of the header block, or of any other frame but DATA
        /// The first frame of a header block, until its last frame has ended.
        std::optional<Http2Frame> block;
        bool is_continued = false;
        bool is_cut = false; ///< `content` lacks bytes, so no more are added
    };
    class BlockReader;

    void end_block(Direction sender, Http2Call &call);

    std::array<Side, 2> _sides;
};

} // namespace weir::proto
