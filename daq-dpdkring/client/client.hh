// What the client does with packets, whichever libdaq brings them.
#pragma once

#include <csignal>
#include <cstring>
#include <fmt/format.h>
#include <sys/time.h>

#include "options.hh"

namespace weir::client {

/// Set by SIGINT and SIGTERM. As in Snort, the handler does nothing else.
extern volatile std::sig_atomic_t stop_requested;

/// Drives one version of libdaq from start to end. Throws on failure.
void run(const Options &options);

// Steps of Snort's start-up.
void fork_if_asked(const Options &options);
void drop_privileges_if_asked(const Options &options);

/// For the actions `alert` and `late`.
void raise_alert(const Rule &rule, const timeval &time, const uint8_t *frame);

/// Returns a DAQ verdict. `inject(reverse)` sends a copy of the packet.
template <typename Inject>
unsigned apply_rules(const Options &options, const timeval &time, uint8_t *frame, uint32_t &size,
                     Inject inject) {
    Action verdict = Action::pass;
    for (const Rule &rule : options.rules) {
        auto *found =
            static_cast<uint8_t *>(memmem(frame, size, rule.text.data(), rule.text.size()));
        if (!found)
            continue;
        if (rule.action == Action::mask)
            std::memset(found, '*', rule.text.size());
        if (rule.action == Action::cut)
            size = found - frame;

        if (rule.action == Action::forward || rule.action == Action::reverse)
            inject(rule.action == Action::reverse);
        else if (rule.action == Action::crash || rule.action == Action::freeze)
            std::raise(rule.action == Action::crash ? SIGKILL : SIGSTOP);
        else if (rule.action == Action::alert || rule.action == Action::late)
            raise_alert(rule, time, frame);
        else
            verdict = rule.action == Action::cut ? Action::mask : rule.action;
    }
    return static_cast<unsigned>(verdict);
}

/// `more` holds further JSON members.
template <typename Header>
void print_packet(const Header &header, const uint8_t *frame, uint32_t size,
                  std::string_view more) {
    fmt::print(R"({{"time":{}.{:06},"length":{},"wire_length":{},"flow":{},"ingress":{},{},)"
               R"("frame":"{:02x}"}})"
               "\n",
               header.ts.tv_sec, header.ts.tv_usec, size, header.pktlen, header.flow_id,
               header.ingress_index, more, fmt::join(frame, frame + size, ""));
}

template <typename Stats>
void print_stats(const Stats &stats) {
    fmt::print(R"({{"received":{},"filtered":{},"missed":{},"injected":{},"pass":{},"block":{},)"
               R"("replace":{},"whitelist":{},"blacklist":{},"ignore":{}}})"
               "\n",
               stats.packets_received, stats.packets_filtered, stats.hw_packets_dropped,
               stats.packets_injected, stats.verdicts[0], stats.verdicts[1], stats.verdicts[2],
               stats.verdicts[3], stats.verdicts[4], stats.verdicts[5]);
}

} // namespace weir::client
