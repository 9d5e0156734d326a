#include <click/config.h>
#include "streamdump.hh"
#include "../base/support.hh"
#include "output/stream_store.hh"
CLICK_DECLS

int StreamDump::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("DIRECTORY", FilenameArg(), _path).complete();
}

int StreamDump::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::data)
        return errh->error("%s is not a stream; name a dispatcher's data event, as NAME.data",
                           event_name().c_str());
    if (_path == "-")
        return errh->error("streams cannot go to standard output; name a directory");
    return weir::host::guarded(errh, [&] {
        _directory = std::make_unique<weir::StreamDirectory>(weir::host::to_std(_path), _counts);
        if (_directory->holds_streams())
            errh->warning("%s already holds streams; a name that is taken gets c1, c2 ... added",
                          _path.c_str());
    });
}

weir::EventSet StreamDump::also_needs() const {
    return weir::StreamStore::needs();
}

std::unique_ptr<weir::Subscriber> StreamDump::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::StreamStore>(
        *_directory, [this](const std::string &fault) { weir::host::fail_run(*this, fault); },
        options, weir::StreamStore::default_buffer_size / options.threads);
}

std::function<void()> StreamDump::reload() {
    _directory->reopen_hole_list();
    return {};
}

void StreamDump::add_handlers() {
    weir::host::add_counter(*this, "files", _counts.files);
    weir::host::add_counter(*this, "bytes", _counts.bytes);
    weir::host::add_counter(*this, "holes", _counts.holes);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(StreamDump)
