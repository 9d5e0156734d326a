#include "proxy/s3/bucket_stage.hh"

#include <fmt/format.h>

#include "base/text_file.hh"
#include "proxy/http/path.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy {
namespace {

constexpr Time claim_time = 120 * second;
constexpr size_t max_bucket_name = 255;
constexpr size_t adoptions_at_once = 64;

bool is_bucket_name(std::string_view name) {
    static constexpr ByteSet name_bytes = alphanumerics_and("-._");
    return consists_of(name, name_bytes) && name.size() <= max_bucket_name && name.front() != '.';
}

std::string key_of_bucket(std::string_view bucket) {
    return std::string(etcd::buckets_prefix).append(bucket);
}

/// By the name that the user gave, so that a store keeps its buckets when its address changes.
std::string store_name(const Server &server) {
    return fmt::format("{}:{}", server.host, server.endpoint.port);
}

Step no_such_bucket(Exchange &x) {
    return s3_error(x, 404, "NoSuchBucket", "No store is known to hold this bucket.");
}

Step unavailable(Exchange &x, const char *message) {
    return s3_error(x, 503, "ServiceUnavailable", message);
}

void begin_call(Exchange &x, BucketVisit &visit, Pool &pool, const Call &call) {
    if (visit.outstanding++ == 0)
        visit.answers.clear();
    x.call(pool, call, visit.answers.emplace_back());
}

Step wait_for_calls(BucketVisit &visit, std::function<Step()> next) {
    visit.next = std::move(next);
    return Step::wait();
}

} // namespace

std::optional<std::string> Placements::find(std::string_view bucket) {
    const std::lock_guard lock(_mutex);
    const std::string *store = _stores.find(key_of_bucket(bucket));
    return store ? std::optional(*store) : std::nullopt;
}

void Placements::learn(const etcd::Entry &entry) {
    const std::lock_guard lock(_mutex);
    if (entry.lease.empty())
        _stores.put(entry.key, entry.value, entry.value.size());
}

/// The path is read as it is, since it is signed, and since `a/../b` is a key like any other.
Step BucketStage::request(Exchange &x, BucketVisit &visit) {
    const auto &request = x.head<HttpRequest>();
    std::string_view key = request.target().substr(1, request.target().find('?') - 1);
    const std::string host = lower_case(request.host().substr(0, request.host().rfind(':')));
    const size_t label_size = host.size() - std::min(host.size(), _domain.size() + 1);
    if (!_domain.empty() && label_size != 0 && host.substr(label_size) == "." + _domain)
        visit.bucket = host.substr(0, label_size);
    else if (key.empty() && request.method() == "GET")
        return list(x, visit);
    else
        visit.bucket = ascii::take_until(key, '/');
    if (!is_bucket_name(visit.bucket))
        return s3_error(x, 400, "InvalidBucketName", "The request names no valid bucket.");

    // A PUT with a query, such as ?acl, changes a bucket that exists. Only a signature may follow.
    const std::string_view query = request.query();
    const bool creates = request.method() == "PUT" && key.empty() &&
                         (query.size() <= 1 || ascii::starts_with(query, "?x-") ||
                          ascii::starts_with(query, "?awsaccesskeyid="));
    return locate(x, visit, visit.bucket, [this, &x, &visit, creates](const auto &placement) {
        if (!placement)
            return creates ? claim(x, visit) : no_such_bucket(x);
        visit.store = placement->value;
        visit.is_claimed = creates && !placement->lease.empty();
        return check_copy(x, visit);
    });
}

Step BucketStage::resume(Exchange &, BucketVisit &visit) {
    return --visit.outstanding == 0 ? std::exchange(visit.next, nullptr)() : Step::wait();
}

Step BucketStage::ask_etcd(Exchange &x, BucketVisit &visit, const Call &call,
                           std::function<Step(etcd::Reply &)> then) {
    begin_call(x, visit, _etcd, call);
    return wait_for_calls(visit, [this, &x, &visit, then = std::move(then)] {
        std::optional<etcd::Reply> reply = etcd::parse(visit.answers.front());
        if (!reply)
            return unavailable(x, "The directory of buckets does not answer.");
        for (const etcd::Entry &entry : reply->entries)
            _placements->learn(entry);
        return then(*reply);
    });
}

Step BucketStage::locate(Exchange &x, BucketVisit &visit, const std::string &bucket,
                         const Found &then) {
    if (const std::optional<std::string> store = _placements->find(bucket))
        return then(etcd::Entry{{}, *store});
    return ask_etcd(x, visit, etcd::range(key_of_bucket(bucket)), [then](etcd::Reply &reply) {
        return then(reply.entries.empty() ? std::nullopt : std::optional(reply.entries.front()));
    });
}

Step BucketStage::claim(Exchange &x, BucketVisit &visit) {
    const std::shared_ptr<const Servers> servers = _stores.shared->servers();
    uint64_t best = 0;
    for (const std::shared_ptr<Server> &server : *servers)
        if (const uint64_t weight = rendezvous_weight(hash_of(visit.bucket), server->hash);
            server->is_in_service() && weight >= best) {
            best = weight;
            visit.store = store_name(*server);
        }
    if (visit.store.empty())
        return unavailable(x, "No store is in service.");
    return ask_etcd(x, visit, etcd::grant(claim_time), [this, &x, &visit](etcd::Reply &granted) {
        const Call create = etcd::create({key_of_bucket(visit.bucket), visit.store, granted.lease});
        return ask_etcd(x, visit, create, [this, &x, &visit](etcd::Reply &reply) {
            visit.store = reply.entries.at(0).value;
            visit.is_claimed = !reply.entries.at(0).lease.empty();
            return route(x, visit);
        });
    });
}

/// A store can copy only what it holds itself, and the proxy has no key to sign a download with.
Step BucketStage::check_copy(Exchange &x, BucketVisit &visit) {
    const std::optional<std::string_view> source =
        x.head<HttpRequest>().headers.get("x-amz-copy-source");
    if (!source)
        return route(x, visit);
    const std::string path = loose_path("/" + std::string(*source));
    const std::string bucket = path.substr(1, path.find('/', 1) - 1);
    if (!is_bucket_name(bucket))
        return no_such_bucket(x);
    return locate(x, visit, bucket, [this, &x, &visit](const auto &placement) {
        if (!placement)
            return no_such_bucket(x);
        if (placement->value != visit.store)
            return s3_error(
                x, 501, "NotImplemented",
                "The two buckets are on different stores. Download and upload the object.");
        return route(x, visit);
    });
}

Step BucketStage::route(Exchange &x, BucketVisit &visit) {
    const std::shared_ptr<const Servers> servers = _stores.shared->servers();
    const Server *chosen = nullptr;
    for (const std::shared_ptr<Server> &server : *servers)
        if ((!chosen || !chosen->is_in_service()) && store_name(*server) == visit.store)
            chosen = server.get();
    if (!chosen)
        return unavailable(x, "The store of this bucket is not in the pool.");
    x.set_pool(_stores);
    x.set_server(chosen->name);
    return Step::next();
}

Step BucketStage::reply(Exchange &x, BucketVisit &visit) {
    const unsigned status = x.head<HttpReply>().status();
    if (!std::exchange(visit.is_claimed, false) || (status / 100 != 2 && status != 409))
        return Step::next();
    const etcd::Entry placement{key_of_bucket(visit.bucket), visit.store};
    return ask_etcd(x, visit, etcd::put(placement), [this, placement](etcd::Reply &) {
        _placements->learn(placement);
        return Step::next();
    });
}

/// Each store gets the client's own signed request, so each lists only what the client may see.
Step BucketStage::list(Exchange &x, BucketVisit &visit) {
    const auto &request = x.head<HttpRequest>();
    Call call{std::string(request.target()), "GET", std::string(request.host())};
    for (const Header &field : request.headers)
        call.headers.emplace_back(field.name, field.value);
    std::vector<std::string> stores;
    const std::shared_ptr<const Servers> servers = _stores.shared->servers();
    for (const std::shared_ptr<Server> &server : *servers) {
        if (std::count(stores.begin(), stores.end(), store_name(*server)) != 0)
            continue;
        stores.push_back(store_name(*server));
        call.server = server->name;
        begin_call(x, visit, _stores, call);
    }
    if (stores.empty())
        return unavailable(x, "No store is in service.");
    return wait_for_calls(visit, [this, &x, &visit, stores] { return merge(x, visit, stores); });
}

Step BucketStage::merge(Exchange &x, BucketVisit &visit,
                        const std::vector<std::string> &stores) try {
    for (size_t at = 0; at < stores.size(); ++at) {
        const Answer &answer = visit.answers[at];
        // A list without one store's buckets would tell a client that they have been deleted.
        if (answer.status == 0)
            return unavailable(x, "A store does not answer.");
        if (!answer.ok())
            return respond(x, answer.status, answer.body, {{"Content-Type", "application/xml"}});
        for (const std::string &bucket : visit.list.add(answer.body))
            if (is_bucket_name(bucket) && !_placements->find(bucket))
                visit.unplaced.push_back({key_of_bucket(bucket), stores[at]});
    }
    return adopt(x, visit);
} catch (const std::invalid_argument &error) {
    return s3_error(x, 501, "NotImplemented", error.what());
}

/// Records the buckets that were made without the proxy, and then answers with the list.
Step BucketStage::adopt(Exchange &x, BucketVisit &visit) {
    if (visit.unplaced.empty())
        return respond(x, 200, visit.list.text(), {{"Content-Type", "application/xml"}});
    for (; !visit.unplaced.empty() && visit.outstanding < adoptions_at_once;
         visit.unplaced.pop_back())
        begin_call(x, visit, _etcd, etcd::create(visit.unplaced.back()));
    return wait_for_calls(visit, [this, &x, &visit] {
        for (const Answer &answer : visit.answers)
            if (const std::optional<etcd::Reply> reply = etcd::parse(answer))
                _placements->learn(reply->entries.at(0));
            else
                visit.unplaced.clear();
        return adopt(x, visit);
    });
}

} // namespace weir::proxy
