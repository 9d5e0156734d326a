#include <click/config.h>
#include "proxysource.hh"
#include <click/master.hh>
#include <fmt/format.h>
#include <cstring>
#include "../base/topology.hh"
#include "io/threads/address_hash.hh"
#include "proxy/core/memory.hh"
#include "serverpool.hh"
CLICK_DECLS

using weir::host::guarded;
using weir::host::SizeArg;
using weir::host::TimeoutArg;

namespace {

constexpr uint64_t min_proxy_memory = 4 * weir::mebibyte;

/// The source that runs the process's proxy, so that a hot-swap finds it whatever its name.
std::atomic<ProxySource *> running_source;

} // namespace

std::vector<ProxySource *> ProxySource::all_in(const Element &any) {
    return weir::host::elements_of<ProxySource>(any, "ProxySource");
}

void *ProxySource::cast(const char *name) {
    if (std::strcmp(name, "MetricsSource") == 0)
        return static_cast<MetricsSource *>(this);
    return std::strcmp(name, "ProxySource") == 0 ? this : ProxyElement::cast(name);
}

int ProxySource::complete(Args &args, ErrorHandler *errh) {
    if (args.read("THREADS", BoundedIntArg(1U, weir::io::max_threads), _threads)
            .read("CONNECTIONS", _connections)
            .read("MEMORY", SizeArg(), _memory)
            .read("HEAD_TIMEOUT", TimeoutArg(), _limits.head_timeout)
            .read("STALL_TIMEOUT", TimeoutArg(), _limits.stall_timeout)
            .read("IDLE_TIMEOUT", TimeoutArg(), _limits.idle_timeout)
            .read("TUNNEL_TIMEOUT", TimeoutArg(), _limits.tunnel_timeout)
            .complete() < 0)
        return -1;
    if (static_cast<int>(_threads) > master()->nthreads())
        return errh->error("THREADS is %u, but Click has %d; start it with -j %u", _threads,
                           master()->nthreads(), _threads);
    if (_memory != 0 && _memory < min_proxy_memory)
        return errh->error("MEMORY must be at least 4MB");
    return 0;
}

int ProxySource::initialize(ErrorHandler *errh) {
    const std::vector<ProxySource *> sources = all_in(*this);
    if (sources.front() != this)
        return 0;
    return guarded(
        errh, [&] { _supervisor = std::make_unique<weir::host::ProxySupervisor>(*this, sources); });
}

void ProxySource::announce() {
    if (_supervisor)
        running_source = this;
    relieve_predecessor();
    click_chatter("listening on %s", address().c_str());
}

Element *ProxySource::hotswap_element() const {
    return _supervisor ? running_source.load() : nullptr;
}

void ProxySource::take_state(Element *old, ErrorHandler *) {
    _supervisor->driver.adopt(static_cast<ProxySource *>(old)->_supervisor->driver);
    running_source = this;
}

void ProxySource::cleanup(CleanupStage) {
    ProxySource *self = this;
    running_source.compare_exchange_strong(self, nullptr);
    _supervisor.reset();
    stop_listening();
}

weir::host::ProxySupervisor &ProxySource::supervisor() const {
    return *all_in(*this).front()->_supervisor;
}

std::string ProxySource::counters() const {
    std::string text = fmt::format("open_connections {}\nmemory_bytes {}\n",
                                   supervisor().connections(), weir::proxy::memory::used());
    for (size_t at = 0; at < weir::proxy::counter_count; ++at)
        text += fmt::format("{} {}\n", weir::proxy::counter_names[at].name,
                            supervisor().count(static_cast<weir::proxy::Count>(at)));
    return text;
}

void ProxySource::add_metrics(weir::output::Page &page, weir::output::Metrics &) const {
    if (!_supervisor)
        return;
    page.add("proxy_open_connections", "Connections of clients.", _supervisor->connections());
    page.add("proxy_memory_bytes", "What counts towards MEMORY.", weir::proxy::memory::used());
    for (size_t at = 0; at < weir::proxy::counter_count; ++at) {
        const weir::proxy::CounterName &counter = weir::proxy::counter_names[at];
        page.add(fmt::format("proxy_{}_total", counter.name), counter.help,
                 _supervisor->count(static_cast<weir::proxy::Count>(at)));
    }
    ServerPool::add_metrics_of_all(*this, page);
}

void ProxySource::add_handlers() {
    add_reading_handler<&ProxySource::counters>(*this, "counters");
    add_writing_handler<&ProxySource::request_reload>(*this, "reload");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirProxySource)
