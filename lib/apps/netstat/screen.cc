#include "apps/netstat/screen.hh"

#include <sys/ioctl.h>

namespace weir::apps {

std::string redrawn(int descriptor, std::string_view table) {
    winsize size{};
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0)
        return std::string(table) + "\n";

    std::string screen = "\033[H\033[J"; // to the top left corner, and erase what follows
    // The cursor needs the last row, or the first would scroll away.
    for (unsigned row = 1; row < size.ws_row && !table.empty(); ++row) {
        const std::string_view line = table.substr(0, table.find('\n'));
        screen.append(line.substr(0, size.ws_col)).append("\n");
        table.remove_prefix(std::min(line.size() + 1, table.size()));
    }
    return screen;
}

} // namespace weir::apps
