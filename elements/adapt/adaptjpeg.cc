#include <click/config.h>
#include "adaptjpeg.hh"
#include <click/args.hh>
#include <click/error.hh>
CLICK_DECLS

int AdaptJPEG::configure(Vector<String> &conf, ErrorHandler *errh) {
    constexpr double bytes_per_megabit = 125'000;
    double megabits = _settings.fast_rate / bytes_per_megabit;
    bool has_keep = false;
    if (Args(conf, this, errh)
            .read("FAST", megabits)
            .read("STRENGTH", _settings.max_strength)
            .read("KEEP", _settings.keep)
            .read_status(has_keep)
            .read("MAX_SIZE", weir::host::SizeArg(), _settings.max_size)
            .complete() < 0)
        return -1;
    if (!(megabits >= 0.01 && megabits <= 100'000))
        return errh->error("FAST must be from 0.01 to 100000, in Mbit/s");
    if (_settings.max_strength < 1 || _settings.max_strength > 64)
        return errh->error("STRENGTH must be from 1 to 64");
    if (has_keep && (_settings.keep < 1 || _settings.keep > 64))
        return errh->error("KEEP must be from 1 to 64");
    if (_settings.max_size < 2048 || _settings.max_size > 64 * weir::mebibyte)
        return errh->error("MAX_SIZE must be from 2KB to 64MB");
    _settings.fast_rate = static_cast<uint64_t>(megabits * bytes_per_megabit);
    _rates = std::make_shared<weir::proxy::jpeg::ClientRates>(_settings.fast_rate);
    return 0;
}

StageElement::Node AdaptJPEG::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::jpeg::JpegStage>(_rates, _settings);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AdaptJPEG)
