// Sends each S3 request to the store that holds its bucket. etcd says which one that is.
//
// A placement is made once and never changes, not even when its bucket is deleted, so no proxy's copy
// can be out of date. It is first only a claim with a lease. It becomes permanent when the store has
// accepted the request, so a client without a key cannot fill etcd.
#pragma once

#include <deque>
#include <mutex>

#include "proxy/control/etcd.hh"
#include "proxy/core/lru_map.hh"
#include "proxy/pool/pool_lane.hh"
#include "proxy/s3/documents.hh"

namespace weir::proxy {

/// The permanent placements that this process has seen. A store is named by its host and port.
class Placements {
  public:
    static constexpr size_t max_memory = 64 * mebibyte;

    std::optional<std::string> find(std::string_view bucket);
    void learn(const etcd::Entry &entry);

  private:
    std::mutex _mutex;
    LruMap<std::string> _stores{max_memory};
};

struct BucketVisit {
    std::string bucket;
    std::string store;
    /// The store is about to make the bucket, and only a claim says so.
    bool is_claimed = false;

    /// The calls that are under way, and what follows the last of them.
    std::deque<Answer> answers;
    size_t outstanding = 0;
    std::function<Step()> next;

    BucketList list;
    /// The buckets that stores have listed, and that have no known placement.
    std::vector<etcd::Entry> unplaced;
};

class BucketStage final : public Stage<BucketVisit> {
  public:
    /// `domain` is the name below which a host names a bucket, or is empty.
    BucketStage(std::shared_ptr<Placements> placements, PoolLane &stores, PoolLane &etcd,
                std::string domain)
        : _placements(std::move(placements)), _stores(stores), _etcd(etcd),
          _domain(std::move(domain)) {}

    Step request(Exchange &x, BucketVisit &visit) override;
    Step resume(Exchange &x, BucketVisit &visit) override;
    Step reply(Exchange &x, BucketVisit &visit) override;

  private:
    using Found = std::function<Step(const std::optional<etcd::Entry> &)>;

    Step ask_etcd(Exchange &x, BucketVisit &visit, const Call &call,
                  std::function<Step(etcd::Reply &)> then);
    Step locate(Exchange &x, BucketVisit &visit, const std::string &bucket, const Found &then);
    Step claim(Exchange &x, BucketVisit &visit);
    Step check_copy(Exchange &x, BucketVisit &visit);
    Step route(Exchange &x, BucketVisit &visit);
    Step list(Exchange &x, BucketVisit &visit);
    Step merge(Exchange &x, BucketVisit &visit, const std::vector<std::string> &stores);
    Step adopt(Exchange &x, BucketVisit &visit);

    std::shared_ptr<Placements> _placements;
    PoolLane &_stores;
    PoolLane &_etcd;
    std::string _domain;
};

} // namespace weir::proxy
