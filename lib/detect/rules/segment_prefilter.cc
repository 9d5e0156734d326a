#include "detect/rules/segment_prefilter.hh"

namespace weir::detect::rules {
namespace {

/// Limits the port ranges, so that many rules for unusual ports cannot make the prefilter slower
/// than the search that it avoids.
constexpr size_t max_exemptions = 32;
constexpr PortRange every_port{0, UINT16_MAX};

std::bitset<256> accepted_flags(const Rule &rule) {
    std::bitset<256> accepted;
    accepted.set();
    for (const FieldTest &test : rule.fields)
        if (test.name == FieldTest::Name::tcp_flags)
            for (uint32_t flags = 0; flags < accepted.size(); ++flags)
                accepted[flags] = accepted[flags] && test.accepts(flags);
    return accepted;
}

PortRange narrower_ports(const Header &header) {
    return std::min(header.source.ports->hull(), header.destination.ports->hull(),
                    [](auto a, auto b) { return a.high - a.low < b.high - b.low; });
}

} // namespace

void SegmentPrefilter::add(const Rule &rule) {
    const PortRange ports = _exemptions.size() < max_exemptions && rule.header.services == 0
                                ? narrower_ports(rule.header)
                                : every_port;
    auto exemption =
        std::find_if(_exemptions.begin(), _exemptions.end(), [&](const Exemption &other) {
            return other.ports.low == ports.low && other.ports.high == ports.high;
        });
    if (exemption == _exemptions.end())
        exemption = _exemptions.insert(exemption, {ports, {}});
    exemption->tcp_flags |= accepted_flags(rule);
}

} // namespace weir::detect::rules
