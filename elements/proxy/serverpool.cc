#include <click/config.h>
#include "serverpool.hh"
#include <fmt/format.h>
#include "base/text_file.hh"
#include "proxy/http/syntax.hh"
CLICK_DECLS

using weir::host::ChoiceArg;
using weir::host::guarded;
using weir::host::NamedArg;
using weir::host::TextArg;
using weir::host::TimeoutArg;
using weir::host::to_std;

int ServerPool::configure(Vector<String> &conf, ErrorHandler *errh) {
    weir::proxy::PoolSettings settings;
    settings.name = to_std(name());
    auto policy = weir::proxy::Policy::round_robin;
    if (Args(conf, this, errh)
                .read_p("SERVERS", TextArg(), _list)
                .read("FILE", FilenameArg(), _file)
                .read("FROM", NamedArg<Membership>{"Membership"}, _membership)
                .read("POOL", _name_in_etcd)
                .read("ORIGINAL", settings.is_original)
                .read("POLICY", ChoiceArg{weir::proxy::policy_names}, policy)
                .read("HEALTH", TextArg(), settings.health_path)
                .read("HEALTH_HOST", TextArg(), settings.health_host)
                .read("HEALTH_INTERVAL", TimeoutArg(), settings.health_interval)
                .read("PIPELINE", BoundedIntArg(1, 1024), settings.pipeline)
                .read("CONNECTIONS", BoundedIntArg(1, INT32_MAX), settings.connections)
                .read("QUEUE", settings.queue)
                .read("RETRIES", BoundedIntArg(0, 100), settings.retries)
                .read("CONNECT_TIMEOUT", TimeoutArg(), settings.connect_timeout)
                .read("REPLY_TIMEOUT", TimeoutArg(), settings.reply_timeout)
                .read("IDLE_TIMEOUT", TimeoutArg(), settings.idle_timeout)
                .read("CA", TextArg(), _tls.authorities)
                .read("SERVER_NAME", TextArg(), _tls.server_name)
                .read("VERIFY", _tls.verifies)
                .read("CERT", TextArg(), _tls.credential.certificate_chain)
                .read("KEY", TextArg(), _tls.credential.key)
                .read("PROXY_PROTOCOL", BoundedIntArg(0, 2), settings.proxy_protocol)
                .read("KEEP_SOURCE", settings.keeps_source)
                .read("RESERVED_PORTS", settings.keeps_reserved_ports)
                .complete() < 0 ||
        check(settings, errh) < 0)
        return -1;
    _shared = std::make_shared<weir::proxy::SharedPool>(std::move(settings));
    _shared->policy = policy;
    return guarded(errh, [&] { reload()(); });
}

int ServerPool::check(const weir::proxy::PoolSettings &settings, ErrorHandler *errh) {
    if (_membership && _membership->is_unused())
        _membership = nullptr;
    const int sources = !weir::words_in(_list).empty() + !_file.empty() + (_membership != nullptr) +
                        settings.is_original;
    if (sources == 0)
        return errh->error("it has no servers; give it a list of them, as in BACKENDS, or an ETCD");
    if (sources > 1)
        return errh->error("it takes its servers from only one of a list, FILE, etcd and ORIGINAL");
    if (_name_in_etcd.empty())
        _name_in_etcd = name();
    if (_membership && !weir::proxy::etcd::is_pool_name(to_std(_name_in_etcd)))
        return errh->error("POOL must be a name of letters, digits, dots, hyphens and underscores");
    const std::string &path = settings.health_path;
    if (!path.empty() && (path.front() != '/' || !weir::proxy::is_field_value(path) ||
                          path.find_first_of(" \t#") != std::string::npos))
        return errh->error("HEALTH must be a path, such as /up");
    if (!settings.health_host.empty() && !weir::proxy::is_host(settings.health_host))
        return errh->error("HEALTH_HOST must be a host's name");
    return 0;
}

std::function<void()> ServerPool::reload() {
    return load(_file.empty() ? weir::proxy::parse_servers(_list)
                              : weir::proxy::read_servers(to_std(_file)));
}

std::function<void()> ServerPool::load(const weir::proxy::Servers &servers) {
    // Reading the system's authorities takes long, so it is done only if a server may need them.
    const bool uses_tls =
        _membership || std::any_of(servers.begin(), servers.end(),
                                   [](const auto &server) { return server->uses_tls; });
    if (!uses_tls &&
        !(_tls.authorities + _tls.credential.certificate_chain + _tls.server_name).empty())
        throw std::runtime_error("it has settings for TLS, but no server begins with https://");
    return
        [this, servers, tls = uses_tls ? std::make_shared<weir::proxy::TlsClient>(_tls) : nullptr] {
            if (tls)
                _shared->tls.set(tls);
            if (!_membership)
                _shared->set_servers(servers);
        };
}

void ServerPool::add_services(weir::proxy::ProxyThread &thread) {
    auto &checker = thread.add_service<weir::proxy::HealthChecker>(thread.pool(_shared));
    if (_membership)
        _membership->directory(thread).follow(to_std(_name_in_etcd), _shared, checker);
}

std::string ServerPool::servers() const {
    std::string text;
    const std::shared_ptr<const weir::proxy::Servers> members = _shared->servers();
    for (const std::shared_ptr<weir::proxy::Server> &server : *members)
        text += fmt::format("{} {} load={:.2f} requests={}\n", server->name,
                            server->is_in_service() ? "up" : "down", server->load.load(),
                            server->requests.load());
    return text;
}

void ServerPool::set_servers(const std::string &list) {
    if (_membership || _shared->settings.is_original)
        throw std::runtime_error("this pool has no list of its own");
    load(weir::proxy::parse_servers(list))();
}

std::string ServerPool::policy() const {
    return std::string(weir::proxy::policy_names[static_cast<size_t>(_shared->policy.load())]);
}

void ServerPool::set_policy(const std::string &word) {
    const std::vector<std::string_view> &names = weir::proxy::policy_names;
    const auto found = std::find(names.begin(), names.end(), weir::lower_case(word));
    if (found == names.end())
        throw std::runtime_error(fmt::format("expected one of {}", fmt::join(names, ", ")));
    _shared->policy = static_cast<weir::proxy::Policy>(found - names.begin());
}

void ServerPool::add_metrics_of_all(const Element &any, weir::output::Page &page) {
    weir::output::Page::ByLabel in_service;
    weir::output::Page::ByLabel requests;
    for (const ServerPool *pool : weir::host::elements_of<ServerPool>(any, "ServerPool")) {
        const std::shared_ptr<const weir::proxy::Servers> members = pool->_shared->servers();
        for (const std::shared_ptr<weir::proxy::Server> &server : *members) {
            const std::string labels =
                fmt::format(R"(pool="{}",server="{}")", pool->name().c_str(), server->name);
            in_service[labels] = server->is_in_service();
            requests[labels] = server->requests;
        }
    }
    page.add("proxy_server_up", "Whether a server is in service.", in_service);
    page.add("proxy_server_requests_total", "Requests that were sent to a server.", requests);
}

void ServerPool::add_handlers() {
    add_reading_handler<&ServerPool::servers>(*this, "servers");
    add_writing_handler<&ServerPool::set_servers>(*this, "servers");
    add_reading_handler<&ServerPool::policy>(*this, "policy");
    add_writing_handler<&ServerPool::set_policy>(*this, "policy");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ServerPool)
