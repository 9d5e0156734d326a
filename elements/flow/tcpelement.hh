#ifndef WEIR_TCPELEMENT_HH
#define WEIR_TCPELEMENT_HH
#include "../base/chainelement.hh"
CLICK_DECLS

/// The keywords and handlers that TCPTracker and TCPReassembler share.
class TCPElement : public ChainElement {
  public:
    explicit TCPElement(bool reassemble) { _options.reassemble = reassemble; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void adjust(weir::Options &options) const override;

  private:
    weir::TcpOptions _options;
};

CLICK_ENDDECLS
#endif
