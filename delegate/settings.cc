#include "settings.hh"

#include <cstdlib>

namespace weir::delegate {

/// The numbers come first, and the path takes the rest.
std::string Settings::text() const {
    std::string text = std::to_string(trusted_user) + ' ' + std::to_string(broker) + ' ' +
                       std::to_string(broker_cookie) + ' ';
    for (const in_port_t port : ports)
        text += std::to_string(port) + ' ';
    return text + path;
}

std::optional<Settings> Settings::parse(const char *text) {
    if (!text)
        return std::nullopt;
    std::vector<long long> numbers;
    for (char *end = nullptr; *text != '/'; text = end + 1) {
        numbers.push_back(std::strtoll(text, &end, 10));
        if (end == text || *end != ' ')
            return std::nullopt;
    }
    if (numbers.size() < 3)
        return std::nullopt;
    return Settings{text,
                    static_cast<uid_t>(numbers[0]),
                    static_cast<int>(numbers[1]),
                    static_cast<uint64_t>(numbers[2]),
                    {numbers.begin() + 3, numbers.end()}};
}

} // namespace weir::delegate
