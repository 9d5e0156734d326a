#ifndef WEIR_DETECTASSETS_HH
#define WEIR_DETECTASSETS_HH
#include "../base/perengine.hh"
#include "../output/logelement.hh"
#include "apps/assets/asset_detector.hh"
CLICK_DECLS

/*
=c

DetectAssets(EVENT [, FILENAME, I<keywords> SIGNATURES, CAPACITY, DEPTH, MEMORY, APPEND])

=s flow

lists hosts, their software and their systems

=d

Keeps a table of what passing traffic shows of each host, and writes an EVE C<asset> record for each
new entry. It notes that a host exists, its MAC address from ARP and neighbour discovery, the
fingerprints of its SYNs, its open TCP ports, and the server and client software that signatures
find in reassembled streams and in UDP datagrams. The result is the same however the bytes were cut,
reordered or resent.

FILENAME defaults to C<->, standard output. Each thread has its own table, with an equal share of the
limits, so each may log the same asset once.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event. It takes other packets from the same dispatcher.

=item SIGNATURES

A signature file. A bad signature is reported with its line before any packet is read. Default is
C<builtin>, which stands for the C<assets.sig> that Weir was built with.

=item CAPACITY

The most entries in the table. When it is full, the entry that has been unseen for longest is
evicted, and is logged again if it returns. Default is 262144. It is at most 204 for each MB of the
process's memory cap.

=item DEPTH

How much of each stream to search, up to 16MB. Default is 64KB.

=item MEMORY

The cap on the streams that are being searched. At the cap, the quietest flow is given up. Default is
25% of the process's memory cap.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=back

=h table read-only

The table, sorted by address, with one JSON object a line.

=h evictions read-only

The number of entries that were evicted at CAPACITY.

=h abandoned read-only

The number of flows that were given up at the MEMORY cap, and of searches that took too many steps.

=h count read-only

The number of records so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h signatures write-only

Loads the file of this name in place of SIGNATURES.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  assets :: DetectAssets(all.data, assets.json);
  DriverManager(pause, print assets.table);

=a

DetectApp, StreamMatch, TCPReassembler
*/
class DetectAssets : public LogElement {
  public:
    const char *class_name() const override { return "DetectAssets"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> reload() override;
    bool reads(const String &path) const override;
    weir::EventSet also_needs() const override { return weir::apps::assets::Detector::also_needs; }
    std::function<void()> load(const String &path) override;
    std::function<void()> inherit(EventElement &old) override;

  private:
    void adopt(const std::shared_ptr<const weir::apps::assets::Signatures> &signatures);
    std::string table() const;

    static constexpr const char *builtin = "builtin";

    String _path = builtin;
    std::string _text;
    std::vector<weir::apps::assets::Detector *> _detectors;
    std::shared_ptr<const weir::apps::assets::Signatures> _signatures;
    weir::apps::assets::Limits _limits;
    weir::host::PerEngine<weir::apps::assets::Findings> _findings;
};

CLICK_ENDDECLS
#endif
