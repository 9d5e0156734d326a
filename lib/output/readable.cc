#include "output/readable.hh"

#include "output/eve/eve.hh"

namespace weir::output {

Endpoint Endpoint::of(const Flow &flow, Direction direction) {
    Endpoint end{flow.key.ip_version, flow.source(direction), std::nullopt};
    if (flow.key.has_ports())
        end.port = flow.source_port(direction);
    return end;
}

std::string Endpoint::text() const {
    Line line;
    line.add_address(address, ip_version);
    if (!port)
        return std::string(line.text());
    return ip_version == 4 ? fmt::format("{}:{}", line.text(), *port)
                           : fmt::format("[{}]:{}", line.text(), *port);
}

std::string readable_protocol(uint8_t number) {
    const std::string_view name = protocol_name(number);
    return name.empty() ? std::to_string(number) : std::string(name);
}

std::string readable_amount(double amount, std::string_view unit) {
    static constexpr std::string_view prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t step = 0;
    for (; amount >= 999.5 && step + 1 < std::size(prefixes); ++step)
        amount /= 1000;
    return fmt::format("{:.3g} {}{}", amount, prefixes[step], unit);
}

std::string readable_span(Time span) {
    static constexpr std::pair<Time, std::string_view> units[] = {
        {86400 * second, "d"}, {3600 * second, "h"}, {60 * second, "min"},
        {second, "s"},         {millisecond, "ms"},  {microsecond, "us"}};
    for (const auto &[size, name] : units) {
        const double count = static_cast<double>(span) / static_cast<double>(size);
        if (count >= 100)
            return fmt::format("{:.0f} {}", count, name);
        if (count >= 1)
            return fmt::format("{:.3g} {}", count, name);
    }
    return "0 s";
}

} // namespace weir::output
