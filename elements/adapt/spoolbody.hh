#ifndef WEIR_SPOOLBODY_HH
#define WEIR_SPOOLBODY_HH
#include "../proxy/stageelement.hh"
#include "proxy/spool/spool_file.hh"
CLICK_DECLS

/*
=c

SpoolBody([DIRECTORY, I<keywords>])

=s proxy

frees a server from slow clients, by keeping their replies on disk

=d

Reads a reply as fast as the server sends it, and keeps on disk what a slow client has not taken. The
server's worker is then free for another client. Put it last, next to ToServers or ToProgram.

All replies share one file, which only Weir's user could open, and which has no name once it is
open. The replies of fast clients do not go there. While the spool or the disk is full, or the disk
is not twice as fast as a client, a reply waits for its client as it would without this element. It
leaves a twentieth of the disk free, up to 1GB.

Keyword arguments are:

=over 8

=item DIRECTORY

Where the file is made. Default is C<$TMPDIR>, or else F</var/tmp>.

=item CAPACITY

The most that the file holds. Default is 4GB.

=item MAX_BODY

The most that one reply has in it. A reply that is known to be longer is not spooled. Default is
256MB.

=back

=h size read-only

The bytes that the file holds now.

=e

  FromProgram(web.sock) -> FrameHTTP -> SpoolBody(CAPACITY 20GB) -> ToProgram;

=a

ShareChunks, FromProgram
*/
class SpoolBody : public StageElement {
  public:
    const char *class_name() const override { return "SpoolBody"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    std::string size() const { return std::to_string(_file->size()); }

    uint64_t _max_body = 256 * weir::mebibyte;
    std::shared_ptr<weir::proxy::SpoolFile> _file;
};

CLICK_ENDDECLS
#endif
