#include <click/config.h>
#include "proxysupervisor.hh"
#include <sys/resource.h>
#include <csignal>
#include "../base/topology.hh"
#include "base/machine_memory.hh"
#include "proxy/core/memory.hh"
#include "proxysource.hh"
CLICK_DECLS

namespace weir::host {
namespace {

constexpr Time max_start_time = 3 * second;
constexpr uint64_t default_proxy_memory = 1024 * mebibyte;
/// For logs, listeners, probes and the like.
constexpr size_t spare_descriptors = 64;

std::atomic<bool> must_terminate;
struct sigaction host_terminate_action;

void restore_terminate_action() {
    sigaction(SIGTERM, &host_terminate_action, nullptr);
}

/// The host would stop at once. It gets the signal after the drain, or if a second one comes.
void intercept_terminate() {
    const auto handler = [](int) {
        must_terminate = true;
        restore_terminate_action();
    };
    struct sigaction action {};
    sigaction(SIGTERM, nullptr, &action);
    if (action.sa_handler == +handler || must_terminate)
        return;
    host_terminate_action = action;
    action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
}

/// Raises the soft limit to the hard one, and returns how many descriptors connections may have.
size_t connection_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (const rlimit raised{limit.rlim_max, limit.rlim_max}; setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur - std::min<size_t>(limit.rlim_cur / 2, spare_descriptors);
}

unsigned most_threads(const std::vector<ProxySource *> &sources) {
    unsigned threads = 1;
    for (const ProxySource *source : sources)
        threads = std::max(threads, source->threads());
    return threads;
}

} // namespace

ProxySupervisor::ProxySupervisor(Element &owner, std::vector<ProxySource *> sources)
    : driver(owner, most_threads(sources)), _owner(owner), _sources(std::move(sources)),
      _elements(elements_of<ProxyElement>(owner, "ProxyElement")), _timer(&owner) {
    build_pipelines();
    for (ProxyElement *element : _elements) {
        element->add_services(driver.thread(0));
        reloader.attach(*element);
    }
    // `splice` has no flag against this signal.
    signal(SIGPIPE, SIG_IGN);
    _timer.initialize(&owner);
    _timer.schedule_now();
}

void ProxySupervisor::build_pipelines() {
    std::vector<proxy::Frontend *> frontends;
    bool relays = false;
    for (ProxySource *source : _sources)
        for (unsigned thread = 0; thread < source->threads(); ++thread)
            frontends.push_back(&source->add_frontend(driver.thread(thread), relays));

    // A relayed client always has a connection to a server. Other clients share theirs.
    const size_t descriptors = connection_descriptors();
    const size_t for_clients = relays ? descriptors / 2 : descriptors / 5 * 3;
    for (proxy::Frontend *frontend : frontends)
        frontend->limit_connections(std::max<size_t>(for_clients / frontends.size(), 1));
    for (unsigned thread = 0; thread < driver.threads(); ++thread)
        driver.thread(thread).lane.max_server_links =
            (descriptors - for_clients) / driver.threads();
}

void ProxySupervisor::run_timer(const Timer *timer) {
    if (timer != &_timer)
        return driver.run_timer(timer);
    const Time waited = (Timestamp::now_steady() - _since).nsecval();
    if (_state == State::starting) {
        if (waited > max_start_time ||
            std::all_of(_elements.begin(), _elements.end(), std::mem_fn(&ProxyElement::is_ready)))
            start();
    } else if (_state == State::serving) {
        reloader.poll();
        if (must_terminate)
            drain(nullptr);
        else if (std::any_of(_sources.begin(), _sources.end(),
                             std::mem_fn(&ProxySource::is_replaced)))
            drain("a successor has taken the listeners");
    } else if (driver.is_drained() || waited > ProxyDriver::max_drain_time) {
        if (const uint64_t left = connections())
            click_chatter("%s: the drain is over; cutting %llu connections", _owner.name().c_str(),
                          static_cast<unsigned long long>(left));
        _state = State::ended;
        if (!must_terminate)
            restore_terminate_action();
        raise(SIGTERM);
        return;
    }
    _timer.schedule_after_msec(_state == State::serving ? Reloader::poll_msec : 10);
}

void ProxySupervisor::start() try {
    for (const ProxySource *source : _sources)
        source->listen_on_all();
    uint64_t cap = 0;
    for (const ProxySource *source : _sources)
        cap += source->memory();
    proxy::memory::set_cap(cap != 0 ? cap : std::min(default_proxy_memory, default_memory_cap()));
    intercept_terminate();
    for (unsigned thread = 0; thread < driver.threads(); ++thread)
        driver.thread(thread).start();
    for (ProxySource *source : _sources)
        source->announce();
    _state = State::serving;
} catch (const std::system_error &error) {
    fail_run(_owner, error.what());
}

void ProxySupervisor::drain(const char *reason) {
    if (reason)
        click_chatter("%s: %s; draining", _owner.name().c_str(), reason);
    for (ProxySource *source : _sources)
        source->stop_listening();
    for (unsigned thread = 0; thread < driver.threads(); ++thread)
        driver.thread(thread).drain();
    _state = State::draining;
    _since = Timestamp::now_steady();
}

uint64_t ProxySupervisor::count(proxy::Count count) const {
    uint64_t sum = 0;
    for (unsigned thread = 0; thread < driver.threads(); ++thread)
        sum += driver.thread(thread).lane.counters[count];
    return sum;
}

uint64_t ProxySupervisor::connections() const {
    uint64_t sum = 0;
    for (unsigned thread = 0; thread < driver.threads(); ++thread)
        sum += driver.thread(thread).connections();
    return sum;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirProxySupervisor)
