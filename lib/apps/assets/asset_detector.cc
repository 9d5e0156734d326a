#include "apps/assets/asset_detector.hh"

#include "apps/assets/neighbours.hh"

namespace weir::apps::assets {
namespace {

/// The host that sent this event's packet or bytes.
Asset sender_of(const Event &event, Kind kind) {
    Asset asset;
    asset.kind = kind;
    asset.ip_version = event.flow->key.ip_version;
    asset.address = event.flow->source(event.direction);
    if (kind != Kind::host && kind != Kind::syn)
        asset.protocol = event.flow->key.protocol;
    if (kind == Kind::synack || kind == Kind::server)
        asset.port = event.flow->source_port(event.direction);
    return asset;
}

/// The labels of the first signature that fits.
template <typename List, typename Fits>
Labels first_fit(const List &signatures, Fits &&fits) {
    for (const auto &[pattern, labels] : signatures)
        if (fits(pattern))
            return labels;
    return {};
}

} // namespace

Detector::Detector(output::Log &log, std::shared_ptr<const Signatures> signatures,
                   const Limits &limits, uint32_t flow_capacity, Findings &findings)
    : output::EveWriter(log), _signatures(std::move(signatures)), _limits(limits),
      _progress(flow_capacity), _searches(flow_capacity, limits.memory, findings.abandoned),
      _findings(findings) {}

size_t Detector::Searches::footprint() const {
    size_t total = 0;
    for (const Search &search : *this)
        total += search.bytes.capacity() + search.candidates.capacity() * sizeof(Candidate);
    return total;
}

void Detector::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::orphan)
        return note_neighbour(neighbour_in_arp(event.packet->frame), event, control);
    auto &progress = _progress[event.slot];
    if (progress[to_server].evicted || progress[to_client].evicted) {
        progress[to_server].evicted = progress[to_client].evicted = false;
        control.report(Anomaly::state_evicted);
    }
    if (event.kind == EventKind::packet)
        on_packet(event, control);
    else if (!progress[event.direction].searched)
        on_stream(event, control);
    if (progress[to_server].searched && progress[to_client].searched)
        control.unsubscribe(control.self());
}

void Detector::forget(uint32_t slot) {
    _progress[slot] = {};
    _searches.erase(slot);
}

void Detector::on_packet(const Event &event, Control &control) {
    const FlowKey &key = event.flow->key;
    Progress &progress = _progress[event.slot][event.direction];
    if (!progress.seen)
        note(sender_of(event, Kind::host), event, control);
    progress.seen = true;

    if (key.protocol == protocol::tcp) {
        if (!progress.fingerprinted && TcpHeader{event.packet->transport}.has(tcp_flag::syn)) {
            progress.fingerprinted = true;
            on_syn(event, control);
        }
    } else if (key.protocol == protocol::udp) {
        if (!progress.searched && !event.packet->payload.empty()) {
            on_datagram(event, control);
            progress.searched = ++progress.datagrams == Limits::datagrams;
        }
    } else if (key.ip_version == 6 && key.is_icmp()) {
        note_neighbour(neighbour_in_discovery(*event.packet), event, control);
    } else {
        progress.searched = true;
    }
}

void Detector::on_syn(const Event &event, Control &control) {
    const bool answers = TcpHeader{event.packet->transport}.has(tcp_flag::ack);
    const Fingerprint fingerprint(*event.packet);
    Asset asset = sender_of(event, answers ? Kind::synack : Kind::syn);
    asset.evidence = fingerprint.text();
    asset.labels = first_fit(answers ? _signatures->synack : _signatures->syn,
                             [&](const auto &pattern) { return pattern.matches(fingerprint); });
    note(asset, event, control);
}

void Detector::on_datagram(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    for (const SoftwareSignature &signature : _signatures->udp[event.direction]) {
        uint32_t from = 0;
        decide(signature, packet.payload.text(), from, packet.payload.size == packet.payload_length,
               event, control);
    }
}

void Detector::on_stream(const Event &event, Control &control) {
    const Signatures::Software &signatures = _signatures->tcp[event.direction];
    const Chunk &chunk = event.chunk;
    Search &search = _searches.obtain(event.slot)[event.direction];
    if (std::exchange(search.generation, _generation) != _generation) {
        search.candidates.clear();
        for (uint32_t number = 0; number < signatures.size(); ++number)
            search.candidates.push_back({number, 0});
    }

    // Searching across a hole would invent versions.
    const bool broken = chunk.gap != 0 || chunk.offset != search.bytes.size();
    if (!broken)
        search.bytes += chunk.bytes.first(_limits.depth - search.bytes.size()).text();
    const bool closing = event.kind == EventKind::close;
    const bool last = broken || closing || search.bytes.size() == _limits.depth;
    const bool whole = closing && !broken && event.flow->tcp[event.direction].fin_seen;

    // Each attempt may read all the bytes again, so after tiny segments some attempts are skipped.
    constexpr uint64_t rereads = 64;
    auto &candidates = search.candidates;
    if (!search.bytes.empty() && (last || search.work <= rereads * (search.bytes.size() + 1024))) {
        search.work += search.bytes.size();
        size_t kept = 0;
        for (Candidate &candidate : candidates)
            if (!decide(signatures[candidate.number], search.bytes, candidate.from, whole, event,
                        control))
                candidates[kept++] = candidate;
        candidates.resize(kept);
    }
    if (last || candidates.empty()) {
        _progress[event.slot][event.direction].searched = true;
        const Search spent = std::move(search); // assigning an empty one would keep the buffer
    }
    _searches.touch(event.slot, [&](uint32_t evicted) {
        for (Progress &progress : _progress[evicted]) {
            progress.evicted = !progress.searched;
            progress.searched = true;
        }
    });
}

/// Searches for one signature, and notes any match. Returns false if more bytes are needed to
/// decide.
bool Detector::decide(const SoftwareSignature &signature, std::string_view bytes, uint32_t &from,
                      bool whole, const Event &event, Control &control) {
    const Matcher::Outcome outcome = _matcher.search(signature.regex, bytes, from, whole);
    if (outcome == Matcher::Outcome::match) {
        Asset asset = sender_of(event, event.direction == to_client ? Kind::server : Kind::client);
        asset.labels = signature.labels_from(_matcher);
        note(asset, event, control);
    }
    if (outcome == Matcher::Outcome::too_hard) {
        ++_findings.abandoned;
        control.report(Anomaly::match_limit);
    }
    return outcome != Matcher::Outcome::undecided;
}

void Detector::note_neighbour(std::optional<Asset> asset, const Event &event, Control &control) {
    if (!asset)
        return;
    asset->labels = first_fit(_signatures->mac, [&](const std::string &prefix) {
        return asset->evidence.compare(0, prefix.size(), prefix) == 0;
    });
    note(*asset, event, control);
}

void Detector::note(const Asset &asset, const Event &event, Control &control) {
    // A host that has no address yet sends from zeros.
    if (asset.address == Address{} || !_findings.inventory.note(asset, event.time))
        return;
    if (_findings.inventory.size() > _limits.capacity) {
        _findings.inventory.evict();
        ++_findings.evictions;
    }
    begin(event, control, "asset", event.direction);
    json().open_object("asset");
    add_members(json(), asset);
    json().close_object();
    finish();
}

} // namespace weir::apps::assets
