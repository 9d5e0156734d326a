#include "proxy/pool/shared_pool.hh"

#include <fmt/format.h>

#include <map>
#include <set>

namespace weir::proxy {

void SharedPool::set_servers(const Servers &wanted) {
    if (wanted.size() > max_servers)
        throw std::runtime_error(fmt::format("a pool takes at most {} servers", max_servers));
    const std::shared_ptr<const Servers> old = servers();
    std::map<std::string_view, std::shared_ptr<Server>> known;
    for (const std::shared_ptr<Server> &server : *old)
        known[server->name] = server;

    Servers members;
    std::set<std::string_view> names;
    for (const std::shared_ptr<Server> &server : wanted) {
        if (!names.insert(server->name).second)
            continue;
        const std::shared_ptr<Server> &same = known[server->name];
        const bool stays = same && same->host == server->host && same->uses_tls == server->uses_tls;
        members.push_back(stays ? same : server);
        members.back()->load = server->load.load();
    }
    if (members == *old)
        return;
    _servers.set(std::move(members));
    note_change();
}

} // namespace weir::proxy
