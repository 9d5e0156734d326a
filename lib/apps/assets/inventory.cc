#include "apps/assets/inventory.hh"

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

void add_members(output::JsonWriter json, const Asset &asset) {
    json.word("kind", kind_names[static_cast<size_t>(asset.kind)]);
    json.address("ip", asset.address, asset.ip_version);
    if (asset.protocol != 0)
        json.word("proto", asset.protocol == protocol::tcp ? "TCP" : "UDP");
    if (asset.kind == Kind::synack || asset.kind == Kind::server)
        json.number("port", asset.port);
    if (!asset.evidence.empty())
        json.text(asset.kind == Kind::mac ? "mac" : "fingerprint", asset.evidence);
    for (size_t i = 0; i < Labels::names.size(); ++i)
        if (const std::string &value = asset.labels.values[i]; !value.empty())
            json.text(Labels::names[i], value);
}

std::string json_table(const std::map<Asset, Sightings> &assets) {
    std::string table;
    output::Line line;
    output::JsonWriter json(line);
    for (const auto &[asset, seen] : assets) {
        json.begin_record();
        add_members(json, asset);
        json.number("first_seen", seen.first / second);
        json.number("last_seen", seen.last / second);
        json.number("count", seen.count);
        json.end_record();
        table += line.text();
    }
    return table;
}

} // namespace weir::apps::assets
