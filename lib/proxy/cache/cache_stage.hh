// A shared HTTP cache, as RFC 9111 describes it.
#pragma once

#include "proxy/cache/store.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct CacheSettings {
    uint64_t max_object = 16 * mebibyte;
    /// How long after its end a reply still stands in for servers that cannot be reached.
    Time max_stale = 3600 * second;
};

struct CacheVisit {
    enum class Phase : uint8_t { passing, changing, waiting, fetching };

    Phase phase = Phase::passing;
    CacheRequest request;
    /// What begins the key of every URL of the request's site, and the request's own key.
    std::string_view site;
    std::string_view key;
    std::string_view host;
    /// The request's fields, before later stages change them.
    Headers *request_fields = nullptr;
    CacheStore::Entry stored;
    /// A reply that will be stored if its whole body arrives.
    std::shared_ptr<CacheEntry> arriving;
    Slices body;
    Time sent = 0;
    uint64_t ticket = 0;
    bool is_get = false;
    bool is_leader = false;
    bool is_validating = false;
};

class CacheStage final : public Stage<CacheVisit> {
  public:
    CacheStage(std::shared_ptr<CacheStore> store, const CacheSettings &settings)
        : _store(std::move(store)), _settings(settings) {}

    Step request(Exchange &x, CacheVisit &visit) override;
    Step resume(Exchange &x, CacheVisit &visit) override;
    Step reply(Exchange &x, CacheVisit &visit) override;
    Step body(Exchange &x, CacheVisit &visit, Direction, Slices &bytes, bool last) override;
    void done(Exchange &x, CacheVisit &visit) override;

  private:
    void make_key(Exchange &x, CacheVisit &visit);
    Step look_up(Exchange &x, CacheVisit &visit, bool may_wait);
    Step fetch(Exchange &x, CacheVisit &visit);
    Step refresh(Exchange &x, CacheVisit &visit, const HttpReply &confirmation);
    bool stands_in(const CacheVisit &visit, const HttpReply &error, Time now) const;
    void begin_storing(Exchange &x, CacheVisit &visit, const HttpReply &reply);
    void invalidate_location(const CacheVisit &visit, std::string_view url);
    void end_fetch(CacheVisit &visit);

    std::shared_ptr<CacheStore> _store;
    CacheSettings _settings;
    std::string _key;
};

} // namespace weir::proxy
