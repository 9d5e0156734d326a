// A stored reply, and the rules of RFC 9111 for whether it may be stored and for how long it is fresh.
#pragma once

#include "proxy/cache/directives.hh"
#include "proxy/core/memory.hh"

namespace weir::proxy {

/// What a cache needs to know of a request. Its views belong to the exchange.
struct CacheRequest {
    CacheRequest() = default;
    explicit CacheRequest(const HttpRequest &request);

    Directives directives;
    std::string_view if_none_match;
    std::string_view if_modified_since;
    std::string_view range;
    std::string_view if_range;
    std::string_view forwarded_host;
    std::string_view forwarded_proto;
    bool has_authorization = false;
    bool has_cookie = false;
    /// It has a condition that only the server can judge.
    bool has_precondition = false;
};

/// A body that several entries may share. It counts towards the cache's memory and not the proxy's.
struct StoredBody {
    explicit StoredBody(const Slices &body)
        : bytes(body.flattened()), _credit(-static_cast<int64_t>(body.size())) {}

    const Slices bytes;

  private:
    memory::Charge _credit;
};

/// It does not change once it is stored.
class CacheEntry {
  public:
    struct Timing {
        Time sent;     ///< when the request left, on the steady clock
        Time received; ///< when the reply came, on the same clock
        Time wall_time;
    };

    /// `request_fields` are those of the request as it reached the cache.
    CacheEntry(const HttpReply &reply, const Headers &request_fields, const Timing &timing);
    CacheEntry(const CacheEntry &) = delete;
    CacheEntry &operator=(const CacheEntry &) = delete;

    bool may_be_stored(const CacheRequest &request) const;
    /// Whether it is a reply to such a request, fresh or not.
    bool suits(const CacheRequest &request, const Headers &request_fields) const;
    bool is_same_variant(const CacheEntry &other) const { return _selectors == other._selectors; }
    /// Whether the request may have it without asking the server.
    bool is_usable(const CacheRequest &request, Time now) const;
    /// Whether it may stand in for an error, when it has been stale for at most `limit` seconds.
    bool may_serve_stale(Time now, int64_t limit) const;
    int64_t age(Time now) const {
        return _initial_age + std::max<Time>(now - _received, 0) / second;
    }
    size_t memory() const;

    const unsigned status;
    std::string_view reason;
    /// Without `Age`.
    std::vector<Header> fields;
    std::string_view etag;
    std::string_view last_modified;
    const Directives directives;
    /// From `Last-Modified`, or else from `Date`.
    int64_t modified_at = 0;
    std::shared_ptr<const StoredBody> body;

  private:
    /// A field that `Vary` names, and its value in the request.
    using Selector = std::pair<std::string, std::optional<std::string>>;

    void copy_head(const HttpReply &reply);
    void find_age_and_lifetime(const Headers &headers, const Timing &timing);
    bool must_not_be_stale() const;

    std::string _text;
    std::vector<Selector> _selectors;
    Time _received;
    int64_t _initial_age = 0;
    int64_t _lifetime = 0;
    bool _is_explicit = false;
    bool _is_for_one_client = false;
};

} // namespace weir::proxy
