// The engine alone: cycles for each in-order TCP segment, with one subscriber to its bytes.
// Frames are written into a small buffer between timed calls, as a network card would leave them.
#include <fmt/format.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "weir/engine.hh"

namespace {

constexpr size_t burst = 256;
constexpr size_t payload_size = 512;
constexpr size_t bursts_per_round = 4096;
constexpr int rounds = 7;

struct [[gnu::packed]] Wire {
    ether_header ethernet;
    iphdr ip;
    tcphdr tcp;
    uint8_t payload[payload_size];
};

class Traffic {
  public:
    explicit Traffic(uint32_t flows) : _sent(flows), _wires(burst) {}

    /// Makes the next segment of one direction of one flow.
    weir::Frame next(size_t position, uint32_t flow, bool from_server) {
        Wire &wire = _wires[position];
        wire.ethernet.ether_type = htons(ETHERTYPE_IP);
        wire.ip.version = 4;
        wire.ip.ihl = sizeof(iphdr) / 4;
        wire.ip.tot_len = htons(sizeof(Wire) - sizeof(ether_header));
        wire.ip.protocol = IPPROTO_TCP;
        const std::array<uint32_t, 2> hosts{htonl(0x0a00'0000 + flow), htonl(0xc000'0201)};
        const std::array<uint16_t, 2> ports{htons(40000 + flow % 20000), htons(80)};
        wire.ip.saddr = hosts[from_server];
        wire.ip.daddr = hosts[!from_server];
        wire.tcp.th_sport = ports[from_server];
        wire.tcp.th_dport = ports[!from_server];
        wire.tcp.th_off = sizeof(tcphdr) / 4;
        wire.tcp.th_flags = TH_ACK;
        wire.tcp.th_seq = htonl(_sent[flow][from_server]);
        wire.tcp.th_ack = htonl(_sent[flow][!from_server]);
        _sent[flow][from_server] += payload_size;
        _time += 100;
        return {{reinterpret_cast<const uint8_t *>(&wire), sizeof wire}, _time, sizeof wire};
    }

  private:
    std::vector<std::array<uint32_t, 2>> _sent;
    std::vector<Wire> _wires;
    weir::Time _time = 1'700'000'000 * weir::second;
};

/// Returns whether every byte was delivered.
bool measure(const char *name, uint32_t flows, int target) {
    uint64_t delivered = 0;
    weir::Plan plan;
    plan.on(weir::EventKind::data, [&](const weir::Event &event, weir::Control &) {
        delivered += event.chunk.bytes.size;
    });
    weir::Options options;
    options.tcp.emplace();
    weir::Engine engine(options, plan);

    Traffic traffic(flows);
    std::array<weir::Frame, burst> frames;
    std::array<weir::Outcome, burst> outcomes;
    for (uint32_t end = 0; end < flows * 2; ++end) {
        frames[0] = traffic.next(0, end / 2, end % 2);
        engine.process(frames.data(), outcomes.data(), 1);
    }

    std::mt19937 random(1);
    std::array<double, rounds> costs{};
    for (double &cost : costs) {
        for (size_t turn = 0; turn < bursts_per_round; ++turn) {
            for (size_t i = 0; i < burst; ++i)
                frames[i] = traffic.next(i, random() % flows, random() % 2);
            _mm_lfence();
            const uint64_t start = __rdtsc();
            engine.process(frames.data(), outcomes.data(), burst);
            _mm_lfence();
            cost += static_cast<double>(__rdtsc() - start) / (burst * bursts_per_round);
        }
    }
    std::sort(costs.begin(), costs.end());
    fmt::print(R"({{"case":"{}","flows":{},"cycles_per_packet":{:.1f},"target":{}}})"
               "\n",
               name, flows, costs[rounds / 2], target);
    return delivered == engine.counters().packets * payload_size &&
           engine.counters().flows == flows;
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
    if (measure("flows in cache", 1000, 150) && measure("a million flows", 1'000'000, 300))
        return 0;
    fmt::print(stderr, "bench-engine: the engine did not deliver every byte\n");
    return 1;
}
