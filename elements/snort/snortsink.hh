#ifndef WEIR_SNORTSINK_HH
#define WEIR_SNORTSINK_HH
#include <click/batchelement.hh>
#include "../base/packetlist.hh"
#include "io/snort/link_types.hh"
CLICK_DECLS

namespace weir::host {

/// Turns what the link hands back into batches on FromSnort's outputs.
class SnortSink final : public io::snort::Sink {
  public:
    SnortSink(const Element &owner, const bool &quiet) : _owner(owner), _quiet(quiet) {}

    bool set_outlet(BatchElement &outlet) { return !std::exchange(_outlet, &outlet); }
    /// Pushes what has been collected.
    void flush();

    void finish(void *packet, io::snort::Fate fate) override;
    void *replace(void *packet, uint32_t offset, Bytes bytes) override;
    void inject(void *cause, Bytes frame, bool reverse) override;
    void report(const std::string &message) override;

  private:
    const Element &_owner;
    const bool &_quiet;
    BatchElement *_outlet = nullptr;
    PacketList _passed;
    PacketList _blocked;
    unsigned _collected = 0;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
