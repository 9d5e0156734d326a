#include <click/config.h>
#include "flowlog.hh"
#include <click/confparse.hh>
#include <algorithm>
#include "../base/support.hh"
#include "output/zeek/conn_log.hh"
#include "output/eve/eve_flows.hh"
CLICK_DECLS

int FlowLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_log(args)
        .read("FORMAT", weir::host::ChoiceArg{{"eve", "zeek", "zeek_json"}}, _format)
        .read("WITH", AnyArg(), _with)
        .read("MARK_FAILED", _marks_failed)
        .read("SEED", _seed)
        .complete();
}

int FlowLog::initialize(ErrorHandler *errh) {
    Vector<String> names;
    cp_spacevec(_with, names);
    if (!names.empty() && _format != Format::eve)
        return errh->error("WITH needs FORMAT eve: conn.log has fixed columns");
    for (const String &name : names) {
        const EventElement *peer = find_peer(name, errh);
        if (!peer)
            return -1;
        if (peer->fields().empty())
            return errh->error("'%s' has no fields to log", peer->declaration().c_str());
        if (weir::output::EveFlowWriter::uses(weir::host::to_std(peer->name())) ||
            std::count(_additions.begin(), _additions.end(), peer) != 0)
            return errh->error("a flow record has '%s' already; rename that element", name.c_str());
        _additions.push_back(peer);
    }
    if (LogElement::initialize(errh) < 0)
        return -1;
    // A live log may wait long for its first record, so it is opened at the time of the clock.
    if (weir::host::is_live(*this))
        begin_file();
    return 0;
}

void FlowLog::begin_file() {
    if (_format == Format::zeek)
        add_header(weir::output::ConnLogWriter::header(Timestamp::now().nsecval()));
}

// Only conn.log has something to keep: the history of each connection.
std::function<void()> FlowLog::inherit(EventElement &old) {
    auto &other = static_cast<FlowLog &>(old);
    if (_format == Format::eve || _format != other._format)
        return {};
    return [this, &other] { take_logs(other); };
}

void FlowLog::cleanup(CleanupStage stage) {
    // Only now is it known that no thread has a record, whose time the header would take.
    if (_format == Format::zeek && stage == CLEANUP_ROUTER_INITIALIZED)
        add_header(weir::output::ConnLogWriter::header(std::nullopt));
    LogElement::cleanup(stage);
}

weir::EventSet FlowLog::also_needs() const {
    return _format == Format::eve ? weir::EventSet() : weir::output::ConnLogWriter::needs();
}

std::unique_ptr<weir::Subscriber> FlowLog::make_subscriber(const weir::Options &options) {
    if (_format == Format::eve) {
        std::vector<weir::output::EveFlowWriter::Addition> additions;
        additions.reserve(_additions.size());
        for (const EventElement *peer : _additions)
            additions.push_back({weir::host::to_std(peer->name()), peer->node()});
        return std::make_unique<weir::output::EveFlowWriter>(log(options), _seed,
                                                             std::move(additions), _marks_failed);
    }
    using Syntax = weir::output::ConnLogWriter::Syntax;
    return std::make_unique<weir::output::ConnLogWriter>(
        log(options), _format == Format::zeek ? Syntax::tsv : Syntax::json,
        parent() ? weir::EventSet() : root_events(), options.flows.capacity);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowLog)
