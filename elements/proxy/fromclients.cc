#include <click/config.h>
#include "fromclients.hh"
#include <click/master.hh>
#include <fmt/format.h>
#include <cstring>
#include "../base/hotswap.hh"
#include "../base/topology.hh"
#include "framehttp.hh"
#include "io/threads/address_hash.hh"
#include "proxy/core/memory.hh"
#include "serverpool.hh"
#include "terminatetls.hh"
#include "toservers.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::guarded;
using weir::host::NetworksArg;
using weir::host::SizeArg;
using weir::host::TimeoutArg;
using weir::host::to_std;

namespace {

constexpr uint64_t min_proxy_memory = 4 * weir::mebibyte;

/// The FromClients that runs the process's proxy, so that a hot-swap finds it whatever its name.
std::atomic<FromClients *> running_source;

std::vector<FromClients *> client_sources(const Element &any) {
    return weir::host::elements_of<FromClients>(any, "FromClients");
}

/// The protocols that TLS may offer, as an ALPN list.
std::string offered_protocols(const Element &source) {
    std::string protocols;
    for (Element *element : weir::host::downstream_of(source))
        if (const auto *framer = static_cast<FrameHTTP *>(element->cast("FrameHTTP"))) {
            if (!framer->speaks_http2())
                return "\x08http/1.1\x08http/1.0";
            protocols = "\x02h2\x08http/1.1\x08http/1.0";
        }
    return protocols;
}

} // namespace

void *FromClients::cast(const char *name) {
    if (std::strcmp(name, "MetricsSource") == 0)
        return static_cast<MetricsSource *>(this);
    if (std::strcmp(name, "ProxyPort") == 0)
        return static_cast<ProxyPort *>(this);
    return ProxyElement::cast(name);
}

int FromClients::configure(Vector<String> &conf, ErrorHandler *errh) {
    String address;
    String handover;
    uint32_t connections = 0;
    weir::proxy::ClientLimits &limits = _settings.limits;
    if (Args(conf, this, errh)
            .read_mp("LISTEN", WordArg(), address)
            .read("THREADS", BoundedIntArg(1U, weir::io::max_threads), _threads)
            .read("ALLOW", NetworksArg(), _settings.allowed)
            .read("PROXY_PROTOCOL", NetworksArg(), _settings.proxies)
            .read("TRANSPARENT", ChoiceArg{{"none", "tproxy", "redirect"}}, _settings.interception)
            .read("HANDOVER", handover)
            .read("CONNECTIONS", connections)
            .read("MEMORY", SizeArg(), _memory)
            .read("HEAD_TIMEOUT", TimeoutArg(), limits.head_timeout)
            .read("STALL_TIMEOUT", TimeoutArg(), limits.stall_timeout)
            .read("IDLE_TIMEOUT", TimeoutArg(), limits.idle_timeout)
            .read("TUNNEL_TIMEOUT", TimeoutArg(), limits.tunnel_timeout)
            .complete() < 0)
        return -1;
    if (static_cast<int>(_threads) > master()->nthreads())
        return errh->error("THREADS is %u, but Click has %d; start it with -j %u", _threads,
                           master()->nthreads(), _threads);
    if (_memory != 0 && _memory < min_proxy_memory)
        return errh->error("MEMORY must be at least 4MB");
    _settings.max_connections = (size_t{connections} + _threads - 1) / _threads;
    // The sockets are opened now, before DropPrivileges takes effect.
    return guarded(errh, [&] { listen(to_std(address), to_std(handover)); });
}

void FromClients::listen(const std::string &address, const std::string &handover) {
    static weir::host::HotswapRegistry<weir::proxy::Listeners> open_listeners;
    const weir::SocketAddress wanted(address, 0);
    if (wanted.port != weir::SocketAddress(address, 1).port)
        throw std::runtime_error("LISTEN needs a port, as in 127.0.0.1:8080");
    const std::string key = wanted.name + (wanted.port == 0 ? to_std(name()) : "");
    _listeners = open_listeners.get(
        key, [&] { return weir::proxy::Listeners(wanted, _settings.interception, handover); });
    for (const FromClients *other : client_sources(*this))
        if (other != this && other->_listeners == _listeners)
            throw std::runtime_error(
                fmt::format("'{}' listens on {} already", other->name().c_str(), wanted.name));
    _listeners->grow_to(_threads);
    _endpoint = _listeners->endpoint();
    _is_successor = _listeners->has_predecessor();
}

int FromClients::initialize(ErrorHandler *errh) {
    const std::vector<FromClients *> sources = client_sources(*this);
    if (sources.front() != this)
        return 0;
    return guarded(
        errh, [&] { _supervisor = std::make_unique<weir::host::ProxySupervisor>(*this, sources); });
}

weir::proxy::Frontend &FromClients::add_frontend(weir::proxy::ProxyThread &thread, bool &relays) {
    refuse_loop();
    Element *first = output(0).element();
    if (const auto *tls = static_cast<TerminateTLS *>(first->cast("TerminateTLS"))) {
        _settings.tls = tls->server();
        _settings.alpn = offered_protocols(*this);
        first = tls->output(0).element();
    }
    weir::proxy::Frontend &frontend = thread.add_frontend(_settings);
    relays |= weir::host::build_pipeline(*first, frontend.pipeline, thread);
    // A predecessor may have had more threads, and every socket needs one.
    const std::vector<weir::File> &sockets = _listeners->sockets();
    for (size_t at = thread.lane.thread; at < sockets.size(); at += _threads)
        frontend.add_listener(sockets[at]);
    return frontend;
}

/// A request that the proxy sends to itself would go round until the descriptors ran out.
void FromClients::refuse_loop() const {
    for (Element *element : weir::host::downstream_of(*this))
        if (const auto *end = static_cast<ToServers *>(element->cast("ToServers"))) {
            const auto servers = end->pool().shared()->servers();
            for (const std::shared_ptr<weir::proxy::Server> &server : *servers)
                if (weir::proxy::reaches_listener(server->endpoint, _endpoint))
                    throw std::runtime_error(
                        fmt::format("the server {} is this proxy itself", server->name));
        }
}

void FromClients::announce() {
    if (_supervisor)
        running_source = this;
    _listeners->relieve_predecessor();
    click_chatter("listening on %s", weir::proxy::endpoint_text(_endpoint).c_str());
}

Element *FromClients::hotswap_element() const {
    return _supervisor ? running_source.load() : nullptr;
}

void FromClients::take_state(Element *old, ErrorHandler *) {
    _supervisor->driver.adopt(static_cast<FromClients *>(old)->_supervisor->driver);
    running_source = this;
}

void FromClients::cleanup(CleanupStage) {
    FromClients *self = this;
    running_source.compare_exchange_strong(self, nullptr);
    _supervisor.reset();
    _listeners.reset();
}

weir::host::ProxySupervisor &FromClients::supervisor() const {
    return *client_sources(*this).front()->_supervisor;
}

std::string FromClients::counters() const {
    std::string text = fmt::format("open_connections {}\nmemory_bytes {}\n",
                                   supervisor().connections(), weir::proxy::memory::used());
    for (size_t at = 0; at < weir::proxy::counter_count; ++at)
        text += fmt::format("{} {}\n", weir::proxy::counter_names[at].name,
                            supervisor().count(static_cast<weir::proxy::Count>(at)));
    return text;
}

void FromClients::add_metrics(weir::output::Page &page, weir::output::Metrics &) const {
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

void FromClients::add_handlers() {
    add_reading_handler<&FromClients::port>(*this, "port");
    add_reading_handler<&FromClients::counters>(*this, "counters");
    add_writing_handler<&FromClients::request_reload>(*this, "reload");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromClients)
