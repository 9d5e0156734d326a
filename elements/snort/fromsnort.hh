#ifndef WEIR_FROMSNORT_HH
#define WEIR_FROMSNORT_HH
#include <click/args.hh>
#include <click/batchelement.hh>
CLICK_DECLS

class ToSnort;

/*
=c

FromSnort(TOSNORT)

=s comm

emits packets once Snort has judged them

=d

Emits the packets that went into the element TOSNORT, with their annotations and with Snort's edits.
Each flow keeps its order.

Passed and bypassed packets leave by output 0, and blocked ones by output 1. Packets that Snort
makes, such as resets, leave by output 2. Packets for a missing output are freed.

An injected packet is an Ethernet frame with the annotations of the packet that caused it. If it
travels the other way, the lowest bit of its paint is flipped. So paint the two sides of a wire 0
and 1, and one PaintSwitch routes outputs 0 and 2.

=e

  FromDevice(a) -> Paint(0) -> flows :: FlowClassifier(CLOCK wall) -> snort :: ToSnort;
  FromDevice(b) -> Paint(1) -> flows;
  judged :: FromSnort(snort) -> side :: PaintSwitch;
  judged[1] -> Discard;
  judged[2] -> side;
  side[0] -> ToInterface(b);
  side[1] -> ToInterface(a);

=a

ToSnort, ToInterface
*/
class FromSnort : public BatchElement {
  public:
    FromSnort() { in_batch_mode = BATCH_MODE_YES; }

    const char *class_name() const override { return "FromSnort"; }
    const char *port_count() const override { return "0/1-3"; }
    const char *processing() const override { return PUSH; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;

    ToSnort &inlet() const { return *_inlet; }

  private:
    ToSnort *_inlet = nullptr;
};

/// Parses the name of a ToSnort.
struct ToSnortArg {
    static bool parse(const String &text, ToSnort *&element, const ArgContext &context);
};

CLICK_ENDDECLS
#endif
