#include <click/config.h>
#include "accesslog.hh"
#include <click/confparse.hh>
#include <cstring>
#include "../output/destinationarg.hh"
CLICK_DECLS

void *AccessLog::cast(const char *name) {
    if (std::strcmp(name, "MetricsSource") == 0)
        return static_cast<MetricsSource *>(this);
    return StageElement::cast(name);
}

int AccessLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    if (conf.size() == 1 && cp_unquote(conf[0]).empty()) {
        _filename = "";
        return 0;
    }
    return Args(conf, this, errh)
        .read_p("FILENAME", weir::host::DestinationArg(), _filename)
        .complete();
}

int AccessLog::initialize(ErrorHandler *errh) {
    if (StageElement::initialize(errh) < 0)
        return -1;
    if (is_unused())
        return 0;
    return weir::host::guarded(
        errh, [&] { _output.open(weir::host::to_std(_filename), weir::output::log_kind, true); });
}

StageElement::Node AccessLog::make_node(weir::proxy::ProxyThread &thread) {
    const auto stage =
        std::make_shared<weir::proxy::AccessLogStage>(_output.log().for_thread(thread.lane.thread));
    _writers.push_back({stage, thread.lane.thread});
    return {weir::host::to_std(name()), stage};
}

void AccessLog::take_state(Element *old, ErrorHandler *) {
    if (is_unused())
        return;
    for (const Writer &writer : std::exchange(static_cast<AccessLog *>(old)->_writers, {})) {
        const weir::output::Log log = _output.log().for_thread(writer.thread);
        writer.stage->redirect(&log);
        if (writer.stage.use_count() > 1)
            _writers.push_back(writer);
    }
}

void AccessLog::cleanup(CleanupStage stage) {
    for (const Writer &writer : _writers)
        writer.stage->redirect(nullptr);
    _output.close(stage);
}

std::function<void()> AccessLog::reload() {
    _output.reopen();
    return {};
}

uint64_t AccessLog::records() const {
    uint64_t sum = 0;
    for (const Writer &writer : _writers)
        sum += writer.stage->records();
    return sum;
}

void AccessLog::add_metrics(weir::output::Page &, weir::output::Metrics &outputs) const {
    if (is_unused())
        return;
    outputs.records[weir::host::to_std(name())] = records();
    outputs.lost_records[weir::host::to_std(name())] = _output.lost();
}

void AccessLog::add_handlers() {
    add_reading_handler<&AccessLog::count>(*this, "count");
    add_reading_handler<&AccessLog::lost>(*this, "lost");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AccessLog)
