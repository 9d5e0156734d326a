// Values as tables for people show them.
#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "weir/flow.hh"

namespace weir::output {

/// One end of a flow.
struct Endpoint {
    uint8_t ip_version = 4;
    Address address{};
    std::optional<uint16_t> port;

    /// The end that sends in `direction`.
    static Endpoint of(const Flow &flow, Direction direction);
    Endpoint host() const { return {ip_version, address, std::nullopt}; }

    bool operator<(const Endpoint &other) const {
        return std::tie(ip_version, address, port) <
               std::tie(other.ip_version, other.address, other.port);
    }
    /// `10.0.0.1:80`, `[2001:db8::1]:80`, or an address alone.
    std::string text() const;
};

/// Its name, or else its number.
std::string readable_protocol(uint8_t number);
/// Three digits and a decimal prefix: `1.46 kB`, `980 Mbit/s`.
std::string readable_amount(double amount, std::string_view unit);
/// `250 us`, `1.5 s`, `3.2 h`.
std::string readable_span(Time span);

} // namespace weir::output
