#include <click/config.h>
#include "servemetrics.hh"
#include "../base/eventdispatcher.hh"
#include "../base/metricssource.hh"
#include "../output/logelement.hh"
#include "base/text_file.hh"
#include "missedpackets.hh"
CLICK_DECLS

using weir::host::number_from;
using weir::host::to_std;

namespace {

constexpr uint16_t default_port = 9347;

std::vector<MetricsSource *> metrics_sources(const Element &any) {
    return weir::host::elements_of<MetricsSource>(any, "MetricsSource");
}

} // namespace

void *ServeMetrics::cast(const char *name) {
    return _has_chain ? EventElement::cast(name)
                      : Element::cast(name); // NOLINT(bugprone-parent-virtual-call)
}

int ServeMetrics::configure(Vector<String> &conf, ErrorHandler *errh) {
    String listen = "127.0.0.1";
    Args args(conf, this, errh);
    _has_chain = metrics_sources(*this).empty() ||
                 std::any_of(conf.begin(), conf.end(), [](const String &argument) {
                     return !argument.starts_with("LISTEN");
                 });
    if ((_has_chain ? read_event(args) : args).read_p("LISTEN", WordArg(), listen).complete() < 0)
        return -1;
    if (weir::lower_case(to_std(listen)) == "none")
        return 0;
    return weir::host::guarded(errh, [&] { _endpoint.emplace(to_std(listen), default_port); });
}

int ServeMetrics::initialize(ErrorHandler *errh) {
    if (_has_chain && EventElement::initialize(errh) < 0)
        return -1;
    if (_has_chain && (parent() || root_kind() != weir::EventKind::end))
        return errh->error("name a dispatcher's 'end' event");
    if (!_endpoint)
        return 0;
    // Only the same element of the graph that this one replaces may share its server.
    for (const auto *other : weir::host::elements_of<Element>(*this, "ServeMetrics"))
        if (const auto *rival = static_cast<const ServeMetrics *>(other);
            rival->_server && rival->_endpoint->name == _endpoint->name)
            return errh->error("'%s' listens on %s already", rival->name().c_str(),
                               _endpoint->name.c_str());
    _timer.initialize(this);
    _timer.schedule_now();
    return weir::host::guarded(errh, [&] {
        listen();
        if (_server)
            accept_if_in_charge();
    });
}

/// If a predecessor holds the port and has not handed it over, the timer tries again.
void ServeMetrics::listen() {
    const std::vector<MetricsSource *> sources = metrics_sources(*this);
    weir::File inherited;
    for (MetricsSource *source : sources)
        if (!inherited)
            inherited = source->take_metrics_socket(*_endpoint);
    try {
        _server = weir::output::PageServer::at(*_endpoint, std::move(inherited));
    } catch (const std::runtime_error &) {
        if (std::any_of(sources.begin(), sources.end(), std::mem_fn(&MetricsSource::is_successor)))
            return;
        throw;
    }
    for (MetricsSource *source : sources)
        source->offer_metrics_socket({_server, &_server->socket()});
}

/// A predecessor and its successor share the socket. Only the one in charge accepts, so that a
/// scraper does not see their counters in turn.
void ServeMetrics::accept_if_in_charge() {
    const std::vector<MetricsSource *> sources = metrics_sources(*this);
    if (std::all_of(sources.begin(), sources.end(), std::mem_fn(&MetricsSource::is_in_charge)))
        _server->start_accepting();
    else
        _server->stop_accepting();
}

void ServeMetrics::cleanup(CleanupStage) {
    _server.reset();
}

void ServeMetrics::run_timer(Timer *) {
    if (!_server)
        listen();
    if (_server) {
        _server->publish(text());
        weir::host::guarded(ErrorHandler::default_handler(), [&] { accept_if_in_charge(); });
    }
    _timer.schedule_after_msec(1000);
}

std::string ServeMetrics::text() const {
    weir::output::Metrics metrics;
    metrics.missed = weir::host::missed_packets(*this);
    for (int i = 0; i < router()->nelements(); ++i) {
        Element *element = router()->element(i);
        if (dynamic_cast<LogElement *>(element)) {
            metrics.lost_records[to_std(element->name())] = number_from(element, "lost");
            metrics.records[to_std(element->name())] = number_from(element, "count");
        }
    }
    weir::output::Page page;
    if (_has_chain) {
        weir::host::with_engines_still([&] {
            metrics.chain = dispatcher()->counters();
            _endings.for_each([&](const weir::output::Endings &endings) {
                for (size_t reason = 0; reason < endings.size(); ++reason)
                    metrics.endings[reason] += endings[reason];
            });
        });
        metrics.add_chain_to(page);
    }
    for (const MetricsSource *source : metrics_sources(*this))
        source->add_metrics(page, metrics);
    metrics.add_outputs_to(page);
    return page.text();
}

void ServeMetrics::add_handlers() {
    weir::host::add_report<&ServeMetrics::text>(*this, "text");
    weir::host::add_report<&ServeMetrics::port>(*this, "port");
}

std::unique_ptr<weir::Subscriber> ServeMetrics::make_subscriber(const weir::Options &) {
    return weir::subscriber_of(
        [&endings = _endings.add()](const weir::Event &event, weir::Control &) {
            ++endings[static_cast<size_t>(event.reason)];
        });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ServeMetrics)
