#include "proxy/cache/directives.hh"

#include "proxy/http/syntax.hh"

namespace weir::proxy {

constexpr int64_t max_delta_seconds = int64_t{1} << 31;

std::optional<int64_t> delta_seconds(std::string_view text) {
    if (text.empty() || !std::all_of(text.begin(), text.end(), ascii::is_digit))
        return std::nullopt;
    return std::min<uint64_t>(decimal(text).value_or(max_delta_seconds), max_delta_seconds);
}

Directives::Directives(const Headers &headers) {
    for (const Header &field : headers) {
        if (!ascii::same(field.name, "cache-control"))
            continue;
        for (std::string_view list = field.value; !list.empty();) {
            std::string_view argument = take_member(list);
            const std::string_view name = ascii::take_until(argument, '=');
            take(name, argument);
        }
        // A server that writes `max-age=60; private` has made a mistake, but its wish is clear.
        for (std::string_view list = field.value; !list.empty();) {
            const std::string_view word = ascii::take(list, list.find_first_of(",; \t"));
            ascii::take(list, 1);
            is_private |= ascii::same(word, "private");
            no_store |= ascii::same(word, "no-store");
            no_transform |= ascii::same(word, "no-transform");
        }
    }
}

void Directives::take(std::string_view name, std::string_view argument) {
    static constexpr std::pair<std::string_view, bool Directives::*> flags[] = {
        {"no-store", &Directives::no_store},
        {"no-cache", &Directives::no_cache},
        {"private", &Directives::is_private},
        {"public", &Directives::is_public},
        {"must-revalidate", &Directives::must_revalidate},
        {"proxy-revalidate", &Directives::proxy_revalidate},
        {"must-understand", &Directives::must_understand},
        {"only-if-cached", &Directives::only_if_cached},
        {"no-transform", &Directives::no_transform}};
    static constexpr std::pair<std::string_view, std::optional<int64_t> Directives::*> numbers[] = {
        {"max-age", &Directives::max_age},
        {"s-maxage", &Directives::shared_max_age},
        {"max-stale", &Directives::max_stale},
        {"min-fresh", &Directives::min_fresh},
        {"stale-if-error", &Directives::stale_if_error}};
    for (const auto &[known, flag] : flags)
        this->*flag |= ascii::same(name, known);
    if (argument.size() >= 2 && argument.front() == '"' && argument.back() == '"')
        argument = argument.substr(1, argument.size() - 2);
    for (const auto &[known, number] : numbers) {
        if (!ascii::same(name, known))
            continue;
        const bool is_unbounded = number == &Directives::max_stale && argument.empty();
        const int64_t value =
            is_unbounded ? max_delta_seconds : delta_seconds(argument).value_or(0);
        this->*number = (this->*number).value_or(value) == value ? value : 0;
    }
}

} // namespace weir::proxy
