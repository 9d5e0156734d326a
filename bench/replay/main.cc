// Sends a capture out of an interface at a steady rate, and prints the rate that it reached.
//   bench-replay CAPTURE INTERFACE PACKETS_PER_SECOND
#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <vector>

#include "io/capture/timeline.hh"
#include "xdp_sender.hh"

namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::vector<uint8_t>> load(const char *path) {
    weir::io::capture::Timeline timeline({path});
    std::vector<std::vector<uint8_t>> frames;
    do {
        for (weir::Frame frame; timeline.next(frame);)
            frames.emplace_back(frame.bytes.begin(), frame.bytes.end());
    } while (timeline.refill() != weir::io::capture::ReadResult::ended);
    return frames;
}

double replay(const char *path, const char *interface, double rate) {
    const std::vector<std::vector<uint8_t>> frames = load(path);
    weir::XdpSender sender(interface);
    const Clock::time_point start = Clock::now();
    const auto seconds = [&] {
        return std::chrono::duration<double>(Clock::now() - start).count();
    };
    for (size_t sent = 0; sent < frames.size(); sender.flush()) {
        const size_t due = std::min(static_cast<size_t>(seconds() * rate), frames.size());
        for (; sent < due; ++sent)
            sender.add({frames[sent].data(), frames[sent].size()});
    }
    return static_cast<double>(frames.size()) / seconds();
}

} // namespace

int main(int argc, char **argv) try {
    const double rate = argc == 4 ? std::strtod(argv[3], nullptr) : 0;
    if (rate < 1)
        throw std::runtime_error("usage: bench-replay CAPTURE INTERFACE PACKETS_PER_SECOND");
    fmt::print("{:.0f}\n", replay(argv[1], argv[2], rate));
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
