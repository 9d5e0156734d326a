#include <click/config.h>
#include "tuneflow.hh"
#include <click/error.hh>
#include "../base/eventdispatcher.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::SizeArg;

int TuneFlow::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    if (read_event(args)
            .read("DIRECTION", ChoiceArg{{"to_server", "to_client"}}, _direction)
            .read("OVERLAP", ChoiceArg{{"first", "last"}}, _overlap)
            .read("DEPTH", SizeArg(), _depth)
            .read("HOLD", SizeArg(), _hold)
            .read("REASSEMBLE", _reassemble)
            .read("MONITOR", _monitor)
            .complete() < 0)
        return -1;
    if (_monitor && !tunes_buffers())
        return errh->error("this changes nothing; give OVERLAP, DEPTH, HOLD, REASSEMBLE false or "
                           "MONITOR false");
    return 0;
}

int TuneFlow::initialize(ErrorHandler *errh) {
    if (VerdictElement::initialize(errh) < 0)
        return -1;
    if (root_kind() == weir::EventKind::orphan)
        return errh->error("'%s' has no flow to tune", event_name().c_str());
    const char *lack = dispatcher()->lacks(weir::EventKind::data);
    return lack && tunes_buffers() ? errh->error("buffer settings need %s", lack) : 0;
}

bool TuneFlow::tunes_buffers() const {
    return _overlap || _depth != unchanged || _hold != unchanged || !_reassemble;
}

void TuneFlow::decide(weir::Control &control) const {
    for (const weir::Direction direction : {weir::to_server, weir::to_client}) {
        if (direction != _direction.value_or(direction))
            continue;
        weir::StreamOptions options = control.stream_options(direction);
        options.reassemble = options.reassemble && _reassemble;
        options.overlap = _overlap.value_or(options.overlap);
        options.depth = _depth == unchanged ? options.depth : _depth;
        options.hold = _hold == unchanged ? options.hold : _hold;
        control.set_stream_options(direction, options);
        if (!_monitor)
            control.ignore_side(direction);
    }
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(TuneFlow)
