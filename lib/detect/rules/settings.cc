#include "detect/rules/settings.hh"

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {

Settings::Settings(std::string_view text) {
    while (!text.empty()) {
        const std::string name = lower_case(take_word(text));
        // A list of addresses has commas of its own.
        const size_t list_end = name == "ip" ? text.rfind(']') : std::string_view::npos;
        const size_t end = text.find(',', list_end == std::string_view::npos ? 0 : list_end);
        _values[name] = trimmed(text.substr(0, end));
        text = end == std::string_view::npos ? "" : trimmed(text.substr(end + 1));
    }
}

std::optional<std::string_view> Settings::take_optional(const std::string &name) {
    const auto node = _values.extract(name);
    return node ? std::optional(node.mapped()) : std::nullopt;
}

std::string_view Settings::take(const std::string &name) {
    if (const std::optional<std::string_view> value = take_optional(name))
        return *value;
    reject("lacks '{}'", name);
}

Track Settings::take_track(SmallSet<Track> others) {
    static constexpr std::pair<std::string_view, Track> tracks[] = {
        {"by_src", Track::source}, {"by_dst", Track::destination}, {"by_either", Track::either},
        {"by_both", Track::pair},  {"by_flow", Track::flow},       {"by_rule", Track::rule}};
    const std::string word = lower_case(take("track"));
    const Track *track = look_up(tracks, word);
    if (!track || (*track > Track::destination && !others.has(*track)))
        reject("{} is neither by_src nor by_dst{}", quote(word),
               others.empty() ? "" : ", nor another way to track that fits here");
    return *track;
}

Rate Settings::take_rate(bool has_type, Dialect dialect) {
    static constexpr std::pair<std::string_view, Rate::Kind> kinds[] = {
        {"limit", Rate::Kind::limit},
        {"threshold", Rate::Kind::threshold},
        {"both", Rate::Kind::both}};
    Rate rate;
    if (has_type) {
        const std::string type = lower_case(take("type"));
        const Rate::Kind *kind = look_up(kinds, type);
        if (!kind)
            reject("{} is not limit, threshold or both", quote(type));
        rate.kind = *kind;
    }
    rate.track = take_track(dialect == Dialect::suricata
                                ? SmallSet<Track>{Track::pair, Track::flow, Track::rule}
                                : SmallSet<Track>());
    rate.count = decimal(take("count"), has_type ? -1 : 1, INT32_MAX);
    rate.seconds = decimal(take("seconds"), 0, INT32_MAX);
    finish();
    return rate;
}

void Settings::finish() const {
    if (!empty())
        reject("{} is not supported", quote(_values.begin()->first));
}

} // namespace weir::detect::rules
