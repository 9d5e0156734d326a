// In-order TCP segments for timing an engine. Frames are written into a small buffer between timed
// calls, as a network card would leave them.
#pragma once

#include <fmt/format.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <x86intrin.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <vector>

#include "weir/engine.hh"

namespace weir::bench {

constexpr size_t payload_size = 512;

class Traffic {
  public:
    /// Starts this many connections in a new engine.
    Traffic(const Plan &plan, uint32_t flows) : _engine(options(), plan), _sent(flows) {
        for (uint32_t end = 0; end < flows * 2; ++end)
            send(end / 2, end % 2);
    }

    const Counters &counters() const { return _engine.counters(); }

    void send(uint32_t flow, bool from_server) {
        _frames[0] = next(0, flow, from_server);
        _engine.process(_frames.data(), _outcomes.data(), 1);
    }

    /// Sends bursts of segments of random flows, and returns the cycles for each segment.
    double time(size_t bursts) {
        uint64_t cycles = 0;
        for (size_t turn = 0; turn < bursts; ++turn) {
            for (size_t i = 0; i < burst; ++i)
                _frames[i] = next(i, _random() % _sent.size(), _random() % 2);
            _mm_lfence();
            const uint64_t start = __rdtsc();
            _engine.process(_frames.data(), _outcomes.data(), burst);
            _mm_lfence();
            cycles += __rdtsc() - start;
        }
        return static_cast<double>(cycles) / static_cast<double>(burst * bursts);
    }

  private:
    static constexpr size_t burst = 256;

    struct [[gnu::packed]] Wire {
        ether_header ethernet;
        iphdr ip;
        tcphdr tcp;
        uint8_t payload[payload_size];
    };

    static Options options() {
        Options options;
        options.tcp.emplace();
        return options;
    }

    /// Makes the next segment of one direction of one flow.
    Frame next(size_t position, uint32_t flow, bool from_server) {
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

    Engine _engine;
    std::vector<std::array<uint32_t, 2>> _sent;
    std::vector<Wire> _wires = std::vector<Wire>(burst);
    std::array<Frame, burst> _frames;
    std::array<Outcome, burst> _outcomes;
    std::mt19937 _random{1};
    Time _time = 1'700'000'000 * second;
};

inline double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/// One line for the suite to read. Less is better.
inline void print(std::string_view name, double value, std::string_view unit,
                  std::optional<double> target) {
    fmt::print(R"({{"name":"{}","value":{:.2f},"unit":"{}","target":{}}})"
               "\n",
               name, value, unit, target ? fmt::to_string(*target) : "null");
}

} // namespace weir::bench
