#include "proxy/cache/cache_stage.hh"

#include "proxy/cache/answer.hh"
#include "proxy/cache/outcome.hh"
#include "proxy/core/client.hh"
#include "proxy/core/endpoint.hh"
#include "proxy/http/path.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

using Phase = CacheVisit::Phase;

void note_outcome(Exchange &x, std::string_view word, Count count) {
    x.meta<CacheOutcome>().word = word;
    x.client().lane.count(count);
}

CacheEntry::Timing timing_of(Exchange &x, const CacheVisit &visit) {
    const Scheduler &clock = x.client().lane.scheduler;
    return {visit.sent, clock.now(), clock.wall_time()};
}

/// A 304 cannot change these, since they describe the stored bytes.
bool describes_body(std::string_view name) {
    return ascii::same(name, "content-encoding") || ascii::same(name, "content-range") ||
           ascii::same(name, "content-md5") || ascii::same(name, "etag");
}

} // namespace

/// The key has all that tells a server which resource is meant. No field can hold its line feeds.
void CacheStage::make_key(Exchange &x, CacheVisit &visit) {
    const auto &request = x.head<HttpRequest>();
    _key.assign(x.is_tls() ? "s" : "").append("\n").append(visit.request.forwarded_proto);
    _key.append("\n").append(visit.request.forwarded_host).append("\n");
    // An intercepted client chooses the server, and could otherwise store its reply for any host.
    if (x.client().is_intercepted)
        _key += endpoint_text(x.local_address());
    const size_t site_size = _key.append("\n").append(visit.host = request.host()).size();
    visit.key = x.keep(_key.append(request.path()).append(request.query()));
    visit.site = visit.key.substr(0, site_size);
}

Step CacheStage::request(Exchange &x, CacheVisit &visit) {
    auto &request = x.head<HttpRequest>();
    visit.request = CacheRequest(request);
    visit.request.has_authorization |= x.client().is_authenticated;
    make_key(x, visit);
    if (!request.is_safe())
        visit.phase = Phase::changing;
    visit.is_get = request.method() == "GET";
    if ((!visit.is_get && request.method() != "HEAD") || !request.upgrade.empty() ||
        (request.has_body && request.length != 0U) || visit.request.directives.no_store ||
        visit.request.has_precondition)
        return Step::next();
    request.normalise_target();
    return look_up(x, visit, true);
}

Step CacheStage::resume(Exchange &x, CacheVisit &visit) {
    return visit.phase == Phase::waiting ? look_up(x, visit, false) : Step::next();
}

Step CacheStage::look_up(Exchange &x, CacheVisit &visit, bool may_wait) {
    const CacheRequest &request = visit.request;
    const Time now = x.client().lane.now();
    visit.phase = Phase::passing;
    visit.stored = _store->find(visit.key, request, x.head<HttpRequest>().headers);
    if (visit.stored && visit.stored->is_usable(request, now)) {
        note_outcome(x, "hit", Count::cache_hits);
        return answer_from(x, request, *visit.stored);
    }
    if (request.directives.only_if_cached)
        return Step::reply(504);

    const bool will_get_whole =
        visit.is_get && request.range.empty() &&
        (visit.stored || (request.if_none_match.empty() && request.if_modified_since.empty()));
    if (!may_wait || !will_get_whole || request.directives.no_cache || request.has_authorization)
        return fetch(x, visit);
    const CacheStore::Role role = _store->begin_fetch(visit.key, now, [&] { return x.waker(); });
    visit.is_leader = role == CacheStore::Role::leader;
    if (role != CacheStore::Role::follower)
        return fetch(x, visit);
    visit.phase = Phase::waiting;
    x.set_timer(CacheStore::max_wait);
    return Step::wait();
}

Step CacheStage::fetch(Exchange &x, CacheVisit &visit) {
    note_outcome(x, "miss", Count::cache_misses);
    Headers &headers = x.head<HttpRequest>().headers;
    visit.phase = Phase::fetching;
    visit.sent = x.client().lane.now();
    visit.ticket = _store->ticket();
    visit.request_fields = &x.make<Headers>(x.arena());
    for (const Header &field : headers)
        visit.request_fields->borrow(field);

    const CacheEntry *stored = visit.stored.get();
    visit.is_validating = stored && (!stored->etag.empty() || !stored->last_modified.empty());
    if (!visit.is_validating)
        return Step::next();
    headers.remove("If-None-Match");
    headers.remove("If-Modified-Since");
    if (!stored->etag.empty())
        headers.add("If-None-Match", stored->etag);
    if (!stored->last_modified.empty())
        headers.add("If-Modified-Since", stored->last_modified);
    return Step::next();
}

Step CacheStage::reply(Exchange &x, CacheVisit &visit) {
    const auto &reply = x.head<HttpReply>();
    if (visit.phase == Phase::changing && (reply.status() < 400 || reply.is_refusal)) {
        _store->invalidate(visit.key);
        for (const std::string_view name : {"location", "content-location"})
            invalidate_location(visit, reply.headers.get(name).value_or(""));
    }
    if (std::exchange(visit.phase, Phase::passing) != Phase::fetching) {
        // A later stage has replaced the reply that was arriving.
        visit.arriving.reset();
        return Step::next();
    }
    if (reply.status() == 304 && visit.is_validating)
        return refresh(x, visit, reply);
    if (stands_in(visit, reply, x.client().lane.now())) {
        end_fetch(visit);
        note_outcome(x, "stale", Count::cache_stale_hits);
        return answer_from(x, visit.request, *visit.stored);
    }
    if (visit.stored && reply.status() < 500 && reply.status() != 304 && reply.status() != 206)
        _store->remove(visit.key, visit.stored);
    begin_storing(x, visit, reply);
    if (!visit.arriving)
        end_fetch(visit);
    return Step::next();
}

bool CacheStage::stands_in(const CacheVisit &visit, const HttpReply &error, Time now) const {
    if (!visit.stored || error.status() < 500 || error.status() > 504 || error.status() == 501 ||
        visit.request.directives.no_cache)
        return false;
    const int64_t own_limit =
        error.is_refusal && error.status() != 500 ? _settings.max_stale / second : 0;
    const int64_t limit = visit.stored->directives.stale_if_error.value_or(own_limit);
    return limit != 0 && visit.stored->may_serve_stale(now, limit);
}

/// Answers with the stored body under the fields that the server has confirmed or changed.
Step CacheStage::refresh(Exchange &x, CacheVisit &visit, const HttpReply &confirmation) {
    const CacheStore::Entry old = visit.stored;
    HttpReply merged(x, old->status);
    merged.set_reason(old->reason);
    for (const Header &field : old->fields)
        if (describes_body(field.name) || !confirmation.headers.get(field.name))
            merged.headers.borrow(field);
    for (const Header &field : confirmation.headers)
        if (!describes_body(field.name))
            merged.headers.borrow(field);
    auto entry = std::make_shared<CacheEntry>(merged, *visit.request_fields, timing_of(x, visit));
    entry->body = old->body;
    visit.stored = entry;
    _store->remove(visit.key, old);
    if (entry->may_be_stored(visit.request))
        _store->put(visit.key, std::move(entry), visit.ticket);
    end_fetch(visit);
    note_outcome(x, "revalidated", Count::cache_revalidations);
    return answer_from(x, visit.request, *visit.stored);
}

void CacheStage::begin_storing(Exchange &x, CacheVisit &visit, const HttpReply &reply) {
    if (!visit.is_get || reply.is_refusal)
        return;
    auto entry = std::make_shared<CacheEntry>(reply, *visit.request_fields, timing_of(x, visit));
    // If only a close ends the body, a server that dies leaves a part that looks like the whole.
    if (entry->may_be_stored(visit.request) && !reply.ends_at_close &&
        reply.length.value_or(0) <= _settings.max_object) {
        visit.arriving = std::move(entry);
        x.want_body(Direction::reply);
        // The other clients that wait for this reply must not depend on how fast this one reads.
        if (memory::used() < memory::cap() / 4)
            x.read_ahead(Direction::reply, _settings.max_object);
    } else if (visit.is_leader) {
        _store->note_unstorable(visit.key, x.client().lane.now());
    }
}

Step CacheStage::body(Exchange &x, CacheVisit &visit, Direction, Slices &bytes, bool last) {
    if (!visit.arriving)
        return Step::next();
    visit.body.append(bytes);
    const bool fits =
        visit.body.size() <= _settings.max_object && (last || memory::used() < memory::cap() / 2);
    if (fits && !last) {
        visit.body.compact();
        return Step::next();
    }
    if (fits) {
        visit.arriving->body = std::make_shared<StoredBody>(visit.body);
        _store->put(visit.key, std::move(visit.arriving), visit.ticket);
    }
    x.read_ahead(Direction::reply, 0);
    end_fetch(visit);
    return Step::next();
}

void CacheStage::done(Exchange &, CacheVisit &visit) {
    // The server may have carried out a request whose reply never came.
    if (visit.phase == Phase::changing)
        _store->invalidate(visit.key);
    end_fetch(visit);
}

void CacheStage::end_fetch(CacheVisit &visit) {
    visit.arriving.reset();
    visit.body.clear();
    if (std::exchange(visit.is_leader, false))
        _store->end_fetch(visit.key);
}

/// A reply may invalidate only URLs of its own host.
void CacheStage::invalidate_location(const CacheVisit &visit, std::string_view url) {
    url = url.substr(0, url.find('#'));
    if (const size_t slashes = url.find("//"); slashes < url.find_first_of("/?") + 1) {
        url.remove_prefix(slashes + 2);
        if (!ascii::same(ascii::take(url, url.find_first_of("/?")), visit.host))
            return;
    }
    if (url.empty())
        return;
    std::string path(ascii::take(url, url.find('?')));
    if (path.substr(0, 1) != "/") {
        const std::string_view own = visit.key.substr(visit.site.size());
        const std::string_view own_path = own.substr(0, own.find('?'));
        path.insert(0, path.empty() ? own_path : own_path.substr(0, own_path.rfind('/') + 1));
    }
    _store->invalidate(std::string(visit.site).append(normal_path(path)).append(url));
}

} // namespace weir::proxy
