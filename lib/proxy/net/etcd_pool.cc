#include "proxy/net/etcd_pool.hh"

namespace weir::proxy {

constexpr uint16_t etcd_port = 2379;

std::function<void()> EtcdAccess::load(const std::shared_ptr<SharedPool> &pool) const {
    const Servers members = parse_servers(urls, etcd_port);
    const bool uses_tls = std::any_of(members.begin(), members.end(),
                                      [](const auto &member) { return member->uses_tls; });
    return [pool, members, client = uses_tls ? std::make_shared<TlsClient>(tls) : nullptr] {
        pool->tls.set(client);
        pool->set_servers(members);
    };
}

std::shared_ptr<SharedPool> make_etcd_pool(std::string name) {
    PoolSettings settings;
    settings.name = std::move(name);
    // A member that does not answer must leave time to try the next.
    settings.connect_timeout = second;
    return std::make_shared<SharedPool>(std::move(settings));
}

} // namespace weir::proxy
