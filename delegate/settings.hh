// What weir-delegate tells its library, through one variable of the environment.
#pragma once

#include <netinet/in.h>

#include <optional>
#include <string>
#include <vector>

namespace weir::delegate {

struct Settings {
    static constexpr const char *variable = "WEIR_DELEGATE";

    static std::optional<Settings> parse(const char *text);
    std::string text() const;

    /// The module's socket, as an absolute path.
    std::string path;
    /// Who may have started the module, besides root.
    uid_t trusted_user = 0;
    /// The socket that leads to the broker, if there is one, and its cookie.
    int broker = -1;
    uint64_t broker_cookie = 0;
    /// If it is empty, the connections of every port are delegated.
    std::vector<in_port_t> ports;
};

} // namespace weir::delegate
