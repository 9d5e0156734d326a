// Puts the cache of NFS on the way of RPC messages.
#pragma once

#include "proxy/nfs/cache.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct NfsVisit {
    /// It is set while the cache waits for the outcome.
    std::optional<nfs::Call> call;
    nfs::Cache::Ticket ticket;
};

class NfsStage final : public Stage<NfsVisit> {
  public:
    explicit NfsStage(std::shared_ptr<nfs::Cache> cache) : _cache(std::move(cache)) {}

    Step request(Exchange &x, NfsVisit &visit) override;
    Step reply(Exchange &x, NfsVisit &visit) override;
    void done(Exchange &x, NfsVisit &visit) override;

  private:
    std::shared_ptr<nfs::Cache> _cache;
};

} // namespace weir::proxy
