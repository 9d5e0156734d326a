#include "proxy/nfs/cache.hh"

#include <utility>

namespace weir::proxy::nfs {
namespace {

constexpr uint32_t max_cached_read = mebibyte;
constexpr Time max_late_effect = 60 * second;

bool removes_name(Procedure procedure) {
    return procedure == Procedure::remove || procedure == Procedure::rmdir;
}

} // namespace

Cache::Activity &Cache::activity_of(std::string_view handle) {
    return _activities[std::hash<std::string_view>()(handle) % _activities.size()];
}

bool Cache::is_quiet(std::string_view handle, uint64_t since) {
    const Activity &own = activity_of(handle);
    return own.under_way + _all.under_way == 0 &&
           std::max(own.unsure_until, _all.unsure_until) <= _now &&
           std::max(own.last_ended, _all.last_ended) <= since;
}

const FileState *Cache::current(std::string_view handle, Time now) {
    const FileState *file = is_quiet(handle, _clock) ? _tables.files.find(handle) : nullptr;
    return file && file->epoch == _epoch && now - file->confirmed_at < _max_age ? file : nullptr;
}

std::optional<std::string> Cache::begin(const Call &call, Time now, Ticket &ticket) {
    const std::lock_guard lock(_mutex);
    _now = now;
    ticket.began = _clock;
    if (call.effect == Call::Effect::reads)
        return answer(call, now);
    begin_change(call, now, ticket);
    return std::nullopt;
}

std::optional<std::string> Cache::answer(const Call &call, Time now) {
    const FileState *file = current(call.handle, now);
    const Grant *grant = file ? _tables.find_grant(*file, call) : nullptr;
    if (!grant)
        return std::nullopt;
    const std::string_view attributes = file->attributes.bytes();
    const Rights rights = rights_of(call, *file, *grant);
    if (call.procedure == Procedure::getattr)
        return begin_reply(call).fixed(attributes).bytes;
    if (call.procedure == Procedure::access && (call.count & ~rights.known) == 0)
        return begin_reply(call).optional(attributes).word(call.count & rights.granted).bytes;
    if (call.procedure == Procedure::lookup && grant->has_searched)
        return answer_lookup(call, *file, now);
    if (call.procedure == Procedure::read &&
        (grant->has_read || (rights.granted & Rights::read) != 0))
        return answer_read(call, *file);
    // If the server has said that every write is on its disk, it has nothing left to commit.
    if (call.procedure == Procedure::commit && grant->has_written && !file->stable_verifier.empty())
        return begin_reply(call)
            .optional({})
            .optional(attributes)
            .fixed(file->stable_verifier)
            .bytes;
    return std::nullopt;
}

/// No ACL can take an owner's rights away from what the mode says. So for a file that the caller has
/// just made and owns, the server's answer about another such file holds too.
Rights Cache::rights_of(const Call &call, const FileState &file, const Grant &grant) {
    Rights rights = grant.has_created ? _tables.creator_rights(file, call) : Rights();
    rights.learn(grant.rights.known, grant.rights.granted);
    return rights;
}

std::optional<std::string> Cache::answer_lookup(const Call &call, const FileState &folder,
                                                Time now) {
    const std::string *handle = _tables.find_name(folder, call.name);
    const FileState *child = handle ? current(*handle, now) : nullptr;
    // The name may lead to another export, so the server must have shown the file to this caller.
    if (!child || !_tables.find_grant(*child, call))
        return std::nullopt;
    return begin_reply(call)
        .opaque(*handle)
        .optional(child->attributes.bytes())
        .optional(folder.attributes.bytes())
        .bytes;
}

std::optional<std::string> Cache::answer_read(const Call &call, const FileState &file) {
    const uint64_t left =
        file.attributes.file_size() - std::min(file.attributes.file_size(), call.offset);
    const uint64_t size = std::min<uint64_t>(left, call.count);
    if (!file.attributes.is_regular() || size > max_cached_read)
        return std::nullopt;
    const std::optional<std::string> data = _tables.read(file, call.offset, size);
    if (!data)
        return std::nullopt;
    return begin_reply(call)
        .optional(file.attributes.bytes())
        .word(size)
        .word(size == left)
        .opaque(*data)
        .bytes;
}

void Cache::begin_change(const Call &call, Time now, Ticket &ticket) {
    const FileState *folder = call.name.empty() ? nullptr : current(call.handle, now);
    if (const std::string *victim = folder ? _tables.find_name(*folder, call.name) : nullptr)
        ticket.victim = *victim;
    // A file that loses a name changes too, and the cache may know it by another name.
    ticket.holds_all = call.effect == Call::Effect::changes_any ||
                       (removes_name(call.procedure) && ticket.victim.empty());
    _all.under_way += ticket.holds_all;
    for (const std::string *handle : {&call.handle, &std::as_const(ticket.victim)})
        activity_of(*handle).under_way += !handle->empty();
}

void Cache::end(const Call &call, const Reply *reply, Time now, const Ticket &ticket) {
    const std::lock_guard lock(_mutex);
    _now = now;
    if (call.effect != Call::Effect::reads)
        end_change(call, reply, now, ticket);
    else if (reply && !reply->attributes.empty() && is_quiet(call.handle, ticket.began))
        learn(call, *reply, now, ticket);
    else if (reply && call.procedure == Procedure::lookup && is_quiet(call.handle, ticket.began))
        if (const FileState *folder = current(call.handle, now)) {
            Reply whole = *reply; // Some servers leave out the folder's attributes.
            whole.attributes = folder->attributes;
            learn(call, whole, folder->confirmed_at, ticket);
        }
}

void Cache::abandon(const Call &call, Time now, const Ticket &ticket) {
    if (call.effect == Call::Effect::reads)
        return;
    const std::lock_guard lock(_mutex);
    for (const std::string *handle : {&call.handle, &ticket.victim})
        activity_of(*handle).unsure_until = now + max_late_effect;
    if (ticket.holds_all || (call.procedure == Procedure::create && ticket.victim.empty()))
        _all.unsure_until = now + max_late_effect;
    end_change(call, nullptr, now, ticket);
}

void Cache::end_change(const Call &call, const Reply *reply, Time now, const Ticket &ticket) {
    _all.under_way -= ticket.holds_all;
    for (const std::string *handle : {&call.handle, &ticket.victim})
        activity_of(*handle).under_way -= !handle->empty();
    const bool was_alone = is_quiet(call.handle, ticket.began);
    const std::string_view child = reply ? reply->child : std::string_view();
    // CREATE may truncate a file that exists, and only its reply says which one.
    const bool has_unknown_victim =
        (call.procedure == Procedure::create && child.empty() && ticket.victim.empty()) ||
        (removes_name(call.procedure) && !was_alone);
    _tables.files.erase(ticket.victim);
    _tables.files.erase(child);
    if (reply && !reply->attributes.empty() && was_alone && call.procedure != Procedure::setattr)
        learn(call, *reply, now, ticket);
    else
        _tables.files.erase(call.handle);

    ++_clock;
    for (const std::string_view handle :
         {std::string_view(call.handle), std::string_view(ticket.victim), child})
        activity_of(handle).last_ended = _clock;
    if (!ticket.holds_all && !has_unknown_victim)
        return;
    _all.last_ended = _clock;
    ++_epoch;
    if (call.effect == Call::Effect::changes_any)
        _first_valid_epoch = _epoch;
}

/// Takes in attributes, and forgets whatever they show to be out of date.
FileState Cache::observe(std::string_view handle, const Attributes &attributes, Time now,
                         bool is_own_change) {
    const FileState *old = _tables.files.find(handle);
    FileState file;
    if (old && old->epoch >= _first_valid_epoch &&
        (is_own_change || old->attributes.version() == attributes.version()))
        file = *old;
    else
        file.content = _tables.new_number();
    if (file.attributes.protection() != attributes.protection())
        file.protection = _tables.new_number();
    file.attributes = attributes;
    file.confirmed_at = now;
    file.epoch = _epoch;
    return file;
}

void Cache::learn(const Call &call, const Reply &reply, Time now, const Ticket &ticket) {
    const FileState *old = _tables.files.find(call.handle);
    const bool is_only_change =
        call.effect == Call::Effect::changes && old && old->epoch == _epoch &&
        (reply.version_before.empty() || reply.version_before == old->attributes.version());
    if (call.effect == Call::Effect::changes && !is_only_change)
        _tables.files.erase(call.handle);
    FileState file = observe(call.handle, reply.attributes, now, is_only_change);
    Grant &grant = _tables.grant(file, call);
    switch (call.procedure) {
    case Procedure::access:
        grant.rights.learn(call.count, reply.count);
        if (grant.has_created)
            _tables.creator_rights(file, call).learn(call.count, reply.count);
        break;
    case Procedure::read:
        grant.has_read = true;
        _tables.write(file, call.offset, reply.data);
        break;
    case Procedure::write:
        grant.has_written = true;
        file.is_stable &= reply.is_stable;
        file.stable_verifier = file.is_stable ? reply.verifier : std::string_view();
        _tables.write(file, call.offset, std::string_view(call.data).substr(0, reply.count));
        break;
    case Procedure::commit:
        file.is_stable |= call.offset == 0 && call.count == 0;
        break;
    default:
        grant.has_searched |= !call.name.empty();
        _tables.erase_name(file, call.name);
        if (!reply.child.empty() && !reply.child_attributes.empty() && call.name != "." &&
            call.name != ".." && is_quiet(reply.child, ticket.began))
            learn_child(call, reply, file, now);
    }
    _tables.files.put(call.handle, std::move(file), Attributes::wire_size);
}

void Cache::learn_child(const Call &call, const Reply &reply, const FileState &folder, Time now) {
    FileState child = observe(reply.child, reply.child_attributes, now, false);
    const bool is_new = call.procedure == Procedure::create && child.attributes.file_size() == 0;
    child.is_stable |= is_new;
    _tables.grant(child, call).has_created |= is_new && child.attributes.owner() == call.uid;
    _tables.put_name(folder, call.name, reply.child);
    _tables.files.put(std::string(reply.child), std::move(child), Attributes::wire_size);
}

void Cache::clear() {
    const std::lock_guard lock(_mutex);
    _all.last_ended = ++_clock;
    _first_valid_epoch = ++_epoch;
}

size_t Cache::memory() const {
    const std::lock_guard lock(_mutex);
    return _tables.memory();
}

} // namespace weir::proxy::nfs
