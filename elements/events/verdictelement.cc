#include <click/config.h>
#include "verdictelement.hh"
#include "../base/support.hh"
CLICK_DECLS

int VerdictElement::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).complete();
}

void VerdictElement::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
}

class VerdictElement::Action final : public weir::Subscriber {
  public:
    Action(const VerdictElement &element, uint64_t &count,
           std::unique_ptr<weir::output::VerdictRecorder> recorder)
        : _element(element), _count(count), _recorder(std::move(recorder)) {}

    void handle(const weir::Event &event, weir::Control &control) override {
        ++_count;
        const bool is_first_cause = _recorder && !control.dropping();
        _element.decide(control);
        if (is_first_cause)
            _recorder->handle(event, control);
    }
    void flush() override {
        if (_recorder)
            _recorder->flush();
    }

  private:
    const VerdictElement &_element;
    uint64_t &_count;
    std::unique_ptr<weir::output::VerdictRecorder> _recorder;
};

std::unique_ptr<weir::Subscriber> VerdictElement::make_subscriber(const weir::Options &options) {
    return std::make_unique<Action>(*this, _count.add(),
                                    drops() ? _blocks.recorder_for(*this, options) : nullptr);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirVerdictElement)
