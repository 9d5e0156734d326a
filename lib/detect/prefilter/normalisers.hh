// The ports on which Snort's preprocessors decode or normalise traffic, so that rules see other
// bytes than those on the wire.
#pragma once

#include "detect/rules/rule_set.hh"

namespace weir::detect::prefilter {

struct Normaliser {
    std::string name; ///< with its place, for the report
    bool tcp;
    bool udp;
    rules::PortSet ports;        ///< at either end
    rules::PortSet server_ports; ///< on which it looks for its protocol

    bool reads(uint8_t number) const { return number == protocol::tcp ? tcp : udp; }
};

/// A preprocessor whose settings are not understood is taken to read every port. A rule set that
/// names no preprocessors is taken to use Snort's stock ones.
std::vector<Normaliser> normalisers_of(const rules::RuleSet &set);

} // namespace weir::detect::prefilter
