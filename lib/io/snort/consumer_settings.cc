#include "io/snort/consumer_settings.hh"

#include <filesystem>
#include <stdexcept>

namespace weir::io::snort {

void Settings::set(const std::string &key, const char *value) {
    const bool has_value = value && *value;
    if (key == "socket" && has_value)
        socket = std::filesystem::absolute(value); // absolute, since a daemon may chdir
    else if (key == "once" && !has_value)
        once = true;
    else if (key == "child" && has_value)
        child = std::stoi(value);
    else
        throw std::invalid_argument("bad variable '" + key + "': expected socket=PATH or once");
}

} // namespace weir::io::snort
