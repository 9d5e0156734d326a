// The ports on which Snort's preprocessors show rules other bytes than those on the wire.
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

/// What is not understood gets every port. A set without preprocessors gets those that Snort ships.
std::vector<Normaliser> normalisers_of(const rules::RuleSet &set);

} // namespace weir::detect::prefilter
