#include <click/config.h>
#include "logelement.hh"
#include "../events/eventdispatcher.hh"
#include "../io/fromcapture.hh"
#include "../operation/hotswap.hh"
CLICK_DECLS

namespace {

// One for the process, so that a new router takes over the old one's files in a hot-swap.
weir::LogFiles log_files;

template <typename Reader>
bool any_reads(const Element &log, const char *class_name, const String &path) {
    const std::vector<Reader *> readers = weir::host::elements_of<Reader>(log, class_name);
    return std::any_of(readers.begin(), readers.end(),
                       [&](const Reader *reader) { return reader->reads(path); });
}

/// Whether the graph reads a link, whose packets a second run will not see again.
bool is_live(const Element &log) {
    using weir::host::elements_of;
    const auto sources = elements_of<SourceElement>(log, "SourceElement");
    return std::any_of(sources.begin(), sources.end(), std::mem_fn(&SourceElement::is_live)) ||
           !elements_of<Element>(log, "FromDevice").empty() ||
           !elements_of<Element>(log, "FromDPDKDevice").empty();
}

} // namespace

Args &LogElement::read_log(Args &args) {
    return read_event(args)
        .read_p("FILENAME", FilenameArg(), _filename)
        .read("APPEND", _append)
        .read_status(_append_given);
}

int LogElement::check_output(const Element &writer, const String &path, ErrorHandler *errh) {
    if (path == "-")
        return 0;
    if (any_reads<FromCapture>(writer, "FromCapture", path) ||
        any_reads<EventElement>(writer, "EventElement", path))
        return errh->error("%s is an input; give the log another name", path.c_str());
    if (weir::capture::is_capture(weir::host::to_std(path)))
        return errh->error("%s is a capture; give the log another name", path.c_str());
    return 0;
}

int LogElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 || check_output(*this, _filename, errh) < 0)
        return -1;
    const bool append =
        (_append_given ? _append : is_live(*this)) || weir::host::is_swapping(*this);
    return weir::host::guarded(errh, [&] {
        _log.attach(log_files.open(weir::host::to_std(_filename), append),
                    [this](const std::string &fault) { weir::host::fail_run(*this, fault); });
    });
}

std::function<void()> LogElement::reload() {
    _log.reopen();
    return {};
}

weir::Log &LogElement::log(const weir::Options &options) {
    const int thread = weir::host::threads_of(*dispatcher())[options.thread];
    return _shares.add() = _log.for_engine(thread);
}

std::string LogElement::count() const {
    uint64_t records = 0;
    _shares.for_each([&](const weir::Log &share) { records += share.records(); });
    return std::to_string(records);
}

void LogElement::add_handlers() {
    weir::host::add_report<&LogElement::count>(*this, "count");
    weir::host::add_report<&LogElement::lost>(*this, "lost");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirLogElement)
