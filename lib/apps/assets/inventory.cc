#include "apps/assets/inventory.hh"

#include "output/line.hh"

namespace weir::apps::assets {

bool Inventory::note(const Asset &asset, Time time) {
    const auto [found, is_new] = _entries.try_emplace(asset);
    Entry &entry = found->second;
    entry.sightings.merge({time, time, 1});
    if (is_new)
        entry.place = _by_age.insert(_by_age.end(), &found->first);
    else
        _by_age.splice(_by_age.end(), _by_age, entry.place);
    return is_new;
}

void Inventory::evict() {
    _entries.erase(_entries.find(*_by_age.front()));
    _by_age.pop_front();
}

std::string json_members(const Asset &asset) {
    output::Line line;
    line.add(R"("kind":")", kind_names[static_cast<size_t>(asset.kind)], R"(","ip":")");
    line.add_address(asset.address, asset.ip_version);
    line.add("\"");
    if (asset.protocol != 0)
        line.add(R"(,"proto":")", asset.protocol == protocol::tcp ? "TCP" : "UDP", "\"");
    if (asset.kind == Kind::synack || asset.kind == Kind::server)
        line.format(FMT_COMPILE(R"(,"port":{})"), asset.port);
    if (!asset.evidence.empty())
        line.add(asset.kind == Kind::mac ? R"(,"mac":)" : R"(,"fingerprint":)",
                 output::json_string(asset.evidence));
    for (size_t i = 0; i < Labels::names.size(); ++i)
        if (const std::string &value = asset.labels.values[i]; !value.empty())
            line.add(",\"", Labels::names[i], "\":", output::json_string(value));
    return std::string(line.text());
}

std::string json_table(const std::map<Asset, Sightings> &assets) {
    std::string table;
    for (const auto &[asset, seen] : assets)
        table +=
            fmt::format("{{{},\"first_seen\":{},\"last_seen\":{},\"count\":{}}}\n",
                        json_members(asset), seen.first / second, seen.last / second, seen.count);
    return table;
}

} // namespace weir::apps::assets
