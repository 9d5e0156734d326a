#include <click/config.h>
#include "alertlog.hh"
#include "../base/support.hh"
#include "output/fast_alerts.hh"
CLICK_DECLS

int AlertLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    bool logs_passwords = false;
    if (read_log(args)
            .read("SEED", _settings.seed)
            .read("FORMAT", weir::host::ChoiceArg{{"eve", "fast"}}, _format)
            .read("PAYLOAD", _settings.has_payload)
            .read("PASSWORDS", logs_passwords)
            .read("CAPTURE", WordArg(), _capture_name)
            .complete() < 0)
        return -1;
    if (_format != Format::eve && (_settings.has_payload || !_capture_name.empty()))
        return errh->error("PAYLOAD and CAPTURE need FORMAT eve");
    if (logs_passwords)
        _settings.passwords = weir::output::Passwords::logged;
    return 0;
}

int AlertLog::initialize(ErrorHandler *errh) {
    if (!_capture_name.empty()) {
        EventElement *peer = find_peer(_capture_name, errh);
        if (!peer)
            return -1;
        if (!peer->cast("FlowDump"))
            return errh->error("CAPTURE must name a FlowDump, which '%s' is not",
                               peer->declaration().c_str());
        _capture = peer;
    }
    return LogElement::initialize(errh);
}

std::unique_ptr<weir::Subscriber> AlertLog::make_subscriber(const weir::Options &options) {
    const std::string event = weir::host::to_std(event_name());
    if (_format == Format::fast)
        return std::make_unique<weir::output::FastAlertWriter>(log(options), event);
    _settings.capture = _capture ? _capture->node() : weir::Plan::none;
    return std::make_unique<weir::output::EveAlertWriter>(log(options), _settings, event);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AlertLog)
