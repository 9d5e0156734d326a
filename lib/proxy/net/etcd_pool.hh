// The members of an etcd cluster, as a pool of servers.
#pragma once

#include "proxy/net/tls_context.hh"
#include "proxy/pool/shared_pool.hh"

namespace weir::proxy {

struct EtcdAccess {
    /// Resolves the URLs and reads the files. Returns what gives them to the pool. Throws
    /// `std::exception`.
    std::function<void()> load(const std::shared_ptr<SharedPool> &pool) const;

    /// They are separated by spaces or commas.
    std::string urls;
    TlsClient::Settings tls;
};

std::shared_ptr<SharedPool> make_etcd_pool(std::string name);

} // namespace weir::proxy
