#include "detect/rules/host_state.hh"

namespace weir::detect::rules {

uint64_t HostBits::key_of(const StateOption &option, const Ends &ends) const {
    using Scope = StateOption::Scope;
    if (option.scope == Scope::pair)
        return _bits.key_of(std::min(ends.source, ends.destination),
                            std::max(ends.source, ends.destination), option.bits.front());
    return _bits.key_of(option.scope == Scope::source ? ends.source : ends.destination, 0,
                        option.bits.front());
}

bool HostBits::passes(const StateOption &test, const Ends &ends, Time time) {
    const std::lock_guard lock(_mutex);
    const Bit *bit = _bits.find(key_of(test, ends));
    return (bit && time / second < bit->expiry) == (test.verb == StateOption::Verb::is_set);
}

bool HostBits::apply(const StateOption &change, const Ends &ends, Time time) {
    using Verb = StateOption::Verb;
    const int64_t now = time / second;
    const uint64_t key = key_of(change, ends);
    const std::lock_guard lock(_mutex);
    Bit *bit = change.verb == Verb::unset ? _bits.find(key) : _bits.find_or_add(key, now, {now});
    if (!bit)
        return change.verb == Verb::unset;
    const bool sets =
        change.verb == Verb::set || (change.verb == Verb::toggle && bit->expiry <= now);
    bit->expiry = sets ? now + change.seconds : now;
    return true;
}

uint64_t Tags::key_of(Tag::Scope scope, const Ends &ends) const {
    if (scope != Tag::Scope::flow)
        return _tags.key_of(scope == Tag::Scope::source ? ends.source : ends.destination, 0, 0);
    const auto [low, high] = std::minmax({std::pair(ends.source, ends.source_port),
                                          std::pair(ends.destination, ends.destination_port)});
    return _tags.key_of(low.first, high.first,
                        Host{1} << 32 | uint32_t{low.second} << 16 | high.second);
}

bool Tags::add(const Tag &tag, const Ends &ends, Time time) {
    const int64_t now = time / second;
    const Allowance granted{now + tag.seconds + 1, tag.packets, tag.bytes};
    const std::lock_guard lock(_mutex);
    Allowance *allowance = _tags.find_or_add(key_of(tag.scope, ends), now, granted);
    if (allowance)
        *allowance = granted;
    _last_expiry = std::max(_last_expiry.load(), granted.expiry);
    return allowance != nullptr;
}

bool Tags::take(const Ends &ends, uint32_t size, Time time) {
    const std::lock_guard lock(_mutex);
    bool is_tagged = false;
    for (const Tag::Scope scope : {Tag::Scope::flow, Tag::Scope::source, Tag::Scope::destination}) {
        Allowance *left = _tags.find(key_of(scope, ends));
        if (!left || left->expiry <= time / second || left->packets <= 0 || left->bytes <= 0)
            continue;
        --left->packets;
        left->bytes -= size;
        is_tagged = true;
    }
    return is_tagged;
}

} // namespace weir::detect::rules
