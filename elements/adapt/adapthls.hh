#ifndef WEIR_ADAPTHLS_HH
#define WEIR_ADAPTHLS_HH
#include <memory>
#include <string>

#include "../proxy/stageelement.hh"
#include "proxy/hls/hls_stage.hh"
CLICK_DECLS

/*
=c

AdaptHLS([I<keywords>])

=s proxy

lowers a video's quality in mid-segment when a client's link slows down

=d

Serves HTTP Live Streaming (RFC 8216), static or live, from an unchanged server to an unchanged
player. A player chooses a rendition only between segments. When the link slows down during one,
this element takes back what has not been sent, and goes on with the video of a lower rendition in
the same reply. That is outside the standard, so try it with your players.

It learns the renditions from the playlists that pass it, and estimates each player's buffer from
the segments that it has delivered. A segment is late if, at the rate of the last second, its rest
would use up more than 70% of that buffer. It then changes to the best rendition that is in time, at
the last key frame that still allows that, and no frame is lost. If the link was slow during the
last segment, that can be the first frame. A segment that arrives in half of its duration, or whose
player stops reading it, is not changed.

The next key frame may be too far off for a player that has at most 2 seconds left. The frames up to
it are then dropped, so the picture stands still while the sound goes on. That is done only if the
stall that it avoids is at least one and a half times as long as the still picture.

Only the video changes. The audio, the tables and the clock stay those of the segment that was asked
for, and the continuity counters still fit the next segment. Each switch costs two requests to the
server, for the lower rendition's playlist and segment. They go through the element's output, one
at a time, with the client's own fields, so put access checks after this element or in the server.
A playlist that is compressed, or is new to the element and answered with 304, is fetched once more.

What is learned belongs to one viewer, which is a client's address, host, C<Authorization> and
cookies. Clients that have all of these in common count as one viewer.

A reply's head leaves before any switch. So every segment that has a lower rendition is sent as
C<private>, with a weak C<ETag> and no C<Content-Length>, and a request for C<bytes=0-> gets 200.
Put CacheHTTP after this element. Other ranges and C<no-transform> are obeyed, and replies to HTTP/1.0
pass unchanged.

A segment passes unchanged unless all of this holds:

=over 8

=item Playlists

They are on the client's host, and the player asks for their URLs as they are listed. Each has at
most 2MB, 32 renditions and 20,000 segments. URLs have at most 2,048 bytes. The last 4 master
playlists of each viewer are kept.

=item Segments

They are whole, unencrypted MPEG-TS files of at most 60 seconds and 8,192 frames, with one H.264
stream that begins with a key frame. Fragmented MP4 and byte ranges are not adapted.

=item The lower rendition

Its segment has the same sequence number, video PID, and start and end times. It does not reorder
frames further than the higher one. The server gives it within 2 seconds.

=item Memory

Less than half of the MEMORY of FromClients is in use. A segment is kept whole while it is sent, and
takes three times its size once it is late.

=back

Keyword arguments are:

=over 8

=item MEMORY

For what is learned, which is 24 bytes for each listed segment. At this size, the viewers that were
seen least recently are evicted. Default is 64MB.

=item MAX_SEGMENT

Larger segments pass unchanged. Default is 16MB, and the most is 64MB.

=item DROP_FRAMES

Boolean. If false, a segment changes only at a key frame. Default is true.

=back

=h memory read-only

The bytes in use for what is learned.

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> AdaptHLS -> CacheHTTP -> ToServers(video);

=a

FrameHTTP, CacheHTTP
*/
class AdaptHLS : public StageElement {
  public:
    const char *class_name() const override { return "AdaptHLS"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    std::string memory() const { return std::to_string(_viewers->memory()); }

    weir::proxy::hls::Settings _settings;
    std::shared_ptr<weir::proxy::hls::Viewers> _viewers;
};

CLICK_ENDDECLS
#endif
