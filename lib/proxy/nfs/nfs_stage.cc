#include "proxy/nfs/nfs_stage.hh"

#include "proxy/cache/outcome.hh"
#include "proxy/core/client.hh"
#include "weir/framer.hh"

namespace weir::proxy {

Step NfsStage::request(Exchange &x, NfsVisit &visit) {
    nfs::Call call(x.head<RequestMessage>().bytes.text(), x.client_address());
    if (call.effect == nfs::Call::Effect::irrelevant)
        return Step::next();
    Lane &lane = x.client().lane;
    const std::optional<std::string> answer = _cache->begin(call, lane.now(), visit.ticket);
    if (call.effect == nfs::Call::Effect::reads) {
        lane.count(answer ? Count::cache_hits : Count::cache_misses);
        x.meta<CacheOutcome>().word = answer ? "hit" : "miss";
    }
    if (answer)
        return x.answer(x.make<ReplyMessage>(Slices(*answer)), {});
    visit.call = std::move(call);
    return Step::next();
}

Step NfsStage::reply(Exchange &x, NfsVisit &visit) {
    const std::optional<nfs::Call> call = std::exchange(visit.call, std::nullopt);
    if (!call)
        return Step::next();
    const std::string message = x.head<ReplyMessage>().bytes.text();
    const std::optional<nfs::Reply> reply = call->effect == nfs::Call::Effect::changes_any
                                                ? std::nullopt
                                                : nfs::Reply::parse(message, call->procedure);
    _cache->end(*call, reply ? &*reply : nullptr, x.client().lane.now(), visit.ticket);
    return Step::next();
}

void NfsStage::done(Exchange &x, NfsVisit &visit) {
    if (visit.call)
        _cache->abandon(*visit.call, x.client().lane.now(), visit.ticket);
}

} // namespace weir::proxy
