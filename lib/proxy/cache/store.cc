#include "proxy/cache/store.hh"

namespace weir::proxy {

constexpr Time unstorable_time = 60 * second;

CacheStore::Entry CacheStore::find(std::string_view key, const CacheRequest &request,
                                   const Headers &request_fields) {
    const std::lock_guard lock(_mutex);
    if (const Resource *resource = _resources.find(key))
        for (auto entry = resource->variants.rbegin(); entry != resource->variants.rend(); ++entry)
            if ((*entry)->suits(request, request_fields))
                return *entry;
    return nullptr;
}

void CacheStore::save(std::string_view key, Resource resource) {
    size_t size = 0;
    for (const Entry &entry : resource.variants)
        size += entry->memory();
    _resources.put(std::string(key), std::move(resource), size);
}

void CacheStore::put(std::string_view key, Entry entry, uint64_t ticket) {
    const std::lock_guard lock(_mutex);
    if (_invalidations.has_since(key, ticket))
        return;
    Resource resource;
    if (const Resource *old = _resources.find(key))
        std::copy_if(old->variants.begin(), old->variants.end(),
                     std::back_inserter(resource.variants),
                     [&](const Entry &other) { return !other->is_same_variant(*entry); });
    if (resource.variants.size() == max_variants)
        resource.variants.erase(resource.variants.begin());
    resource.variants.push_back(std::move(entry));
    save(key, std::move(resource));
}

void CacheStore::remove(std::string_view key, const Entry &entry) {
    const std::lock_guard lock(_mutex);
    if (const Resource *old = _resources.find(key)) {
        Resource resource = *old;
        std::vector<Entry> &variants = resource.variants;
        variants.erase(std::remove(variants.begin(), variants.end(), entry), variants.end());
        save(key, std::move(resource));
    }
}

void CacheStore::note_unstorable(std::string_view key, Time now) {
    const std::lock_guard lock(_mutex);
    if (Resource *resource = _resources.find(key))
        resource->unstorable_until = now + unstorable_time;
    else
        save(key, {{}, now + unstorable_time});
}

void CacheStore::invalidate(std::string_view key) {
    const std::lock_guard lock(_mutex);
    _invalidations.add(key);
    _resources.erase(key);
}

void CacheStore::clear() {
    const std::lock_guard lock(_mutex);
    _invalidations.add_all();
    _resources.clear();
}

CacheStore::Role CacheStore::begin_fetch(std::string_view key, Time now,
                                         const std::function<std::function<void()>()> &make_waker) {
    const std::lock_guard lock(_mutex);
    if (const Resource *resource = _resources.find(key);
        resource && now < resource->unstorable_until)
        return Role::alone;
    const auto [place, is_new] = _fetches.try_emplace(std::string(key), SharedFetch{now});
    if (is_new)
        return Role::leader;
    if (now - place->second.began > max_wait)
        return Role::alone;
    place->second.wakers.push_back(make_waker());
    return Role::follower;
}

void CacheStore::end_fetch(std::string_view key) {
    const std::lock_guard lock(_mutex);
    if (const auto fetch = _fetches.extract(std::string(key)))
        for (const std::function<void()> &wake : fetch.mapped().wakers)
            wake();
}

size_t CacheStore::memory() const {
    const std::lock_guard lock(_mutex);
    return _resources.memory();
}

} // namespace weir::proxy
