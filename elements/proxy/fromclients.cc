#include <click/config.h>
#include "fromclients.hh"
#include <fmt/format.h>
#include <cstring>
#include "../base/hotswap.hh"
#include "../base/topology.hh"
#include "framehttp.hh"
#include "serverpool.hh"
#include "terminatetls.hh"
#include "toservers.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::guarded;
using weir::host::NetworksArg;
using weir::host::to_std;

namespace {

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
    if (std::strcmp(name, "ProxyPort") == 0)
        return static_cast<ProxyPort *>(this);
    return ProxySource::cast(name);
}

int FromClients::configure(Vector<String> &conf, ErrorHandler *errh) {
    String address;
    String handover;
    Args args(conf, this, errh);
    args.read_mp("LISTEN", WordArg(), address)
        .read("ALLOW", NetworksArg(), _settings.allowed)
        .read("PROXY_PROTOCOL", NetworksArg(), _settings.proxies)
        .read("TRANSPARENT", ChoiceArg{{"none", "tproxy", "redirect"}}, _settings.interception)
        .read("HANDOVER", handover);
    if (complete(args, errh) < 0)
        return -1;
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
    for (const FromClients *other : weir::host::elements_of<FromClients>(*this, "FromClients"))
        if (other != this && other->_listeners == _listeners)
            throw std::runtime_error(
                fmt::format("'{}' listens on {} already", other->name().c_str(), wanted.name));
    _listeners->grow_to(threads());
    _endpoint = _listeners->endpoint();
    _is_successor = _listeners->has_predecessor();
}

weir::proxy::Frontend &FromClients::add_frontend(weir::proxy::ProxyThread &thread, bool &relays) {
    refuse_loop();
    for (Element *element : weir::host::downstream_of(*this))
        if (element->cast("ToProgram"))
            throw std::runtime_error("'" + to_std(element->declaration()) +
                                     "' takes only the connections of a FromProgram");
    Element *first = output(0).element();
    if (const auto *tls = static_cast<TerminateTLS *>(first->cast("TerminateTLS"))) {
        _settings.tls = tls->server();
        _settings.alpn = offered_protocols(*this);
        first = tls->output(0).element();
    }
    weir::proxy::Frontend &frontend = make_frontend(thread);
    auto &entrance = frontend.make_entrance<weir::proxy::TcpEntrance>(_settings);
    relays |= weir::host::build_pipeline(*first, frontend.pipeline, thread);
    // A predecessor may have had more threads, and every socket needs one.
    const std::vector<weir::File> &sockets = _listeners->sockets();
    for (size_t at = thread.lane.thread; at < sockets.size(); at += threads())
        entrance.add_listener(sockets[at]);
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

void FromClients::add_handlers() {
    ProxySource::add_handlers();
    add_reading_handler<&FromClients::port>(*this, "port");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromClients)
