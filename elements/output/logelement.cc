#include <click/config.h>
#include "logelement.hh"
#include <algorithm>
#include <cstring>
#include "../base/eventdispatcher.hh"
#include "../base/hotswap.hh"
#include "destinationarg.hh"
CLICK_DECLS

void *LogElement::cast(const char *name) {
    return std::strcmp(name, "LogElement") == 0 ? this : EventElement::cast(name);
}

Args &LogElement::read_log(Args &args) {
    return read_event(args)
        .read_p("FILENAME", weir::host::DestinationArg(), _filename)
        .read("APPEND", _append)
        .read_status(_append_given);
}

int LogElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    return weir::host::guarded(
        errh, [&] { _output.open(weir::host::to_std(_filename), file_kind(), appends()); });
}

/// A file is emptied only if none of its logs appends.
bool LogElement::appends() const {
    const bool by_default = weir::host::is_live(*this);
    const weir::output::Destination own(weir::host::to_std(_filename));
    const auto appends_here = [&](const LogElement *log) {
        return (log->_append_given ? log->_append : by_default) &&
               weir::output::Destination(weir::host::to_std(log->_filename)).is_same_as(own);
    };
    const auto logs = weir::host::elements_of<LogElement>(*this, "LogElement");
    return weir::host::is_swapping(*this) || appends_here(this) ||
           std::any_of(logs.begin(), logs.end(), appends_here);
}

std::function<void()> LogElement::reload() {
    _output.reopen();
    return {};
}

weir::output::Log &LogElement::log(const weir::Options &options) {
    _output.fit_into(options.memory_cap);
    const int thread = weir::host::threads_of(*dispatcher())[options.thread];
    return (_shares.add() = {_output.log().for_thread(thread), options.thread}).log;
}

void LogElement::take_logs(LogElement &old) {
    std::swap(_shares, old._shares);
    redirect_logs();
}

/// Has every engine's log write to this element's output.
void LogElement::redirect_logs() {
    const std::vector<int> threads = weir::host::threads_of(*dispatcher());
    _shares.for_each(
        [&](Share &share) { share.log.redirect(_output.log().for_thread(threads[share.engine])); });
}

void LogElement::move_to(const std::string &name) {
    if (name.empty())
        throw std::runtime_error("expected the name of a file");
    weir::host::Output other(*this);
    other.open(name, file_kind(), true);
    other.start();
    weir::host::with_engines_still([&] {
        _output.exchange(other);
        _output.fit_into(dispatcher()->chain_options().memory_cap);
        _filename = name.c_str();
        redirect_logs();
        begin_file();
    });
    other.close(CLEANUP_ROUTER_INITIALIZED);
}

std::string LogElement::count() const {
    uint64_t records = 0;
    _shares.for_each([&](const Share &share) { records += share.log.records(); });
    return std::to_string(records);
}

void LogElement::add_handlers() {
    weir::host::add_report<&LogElement::count>(*this, "count");
    weir::host::add_report<&LogElement::lost>(*this, "lost");
    weir::host::add_setting<&LogElement::file_name, &LogElement::move_to>(*this, "filename");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirLogElement)
