// One TCP connection, scripted ahead so that many can be interleaved packet by packet.
#pragma once

#include <string>
#include <vector>

#include "capture.hh"
#include "random.hh"

namespace weir::bench {

struct Host {
    Endpoint endpoint;
    uint32_t isn;
    std::string stream;       ///< what it sends
    uint32_t next = 0;        ///< relative; follows all that is scripted so far
    uint32_t received = 0;    ///< relative; its peer's bytes that have arrived in order
    uint32_t timestamp = 0;   ///< the last that it sent; Suricata checks the echo
    uint64_t packets = 0;     ///< written so far
    uint64_t frame_bytes = 0; ///< written so far
};

/// The order in which a stream's segments arrive, by their indexes.
using Order = std::vector<uint32_t>;

/// Each segment has the given chance of arriving after up to eight later ones.
Order with_late_segments(size_t segments, unsigned late_percent, Random &random);
Order reversed(size_t segments);

class Connection {
  public:
    enum Role : uint8_t { client, server };

    /// Scripts the handshake.
    Connection(Host client_host, Host server_host);
    /// Scripts a host's stream, with an ACK for every second segment and for each one out of order.
    void transfer(Role sender, size_t segment, const Order &order);
    void close();

    void write_next(Capture &capture);
    bool done() const { return _written == _script.size(); }
    const Host &host(Role role) const { return _hosts[role]; }

  private:
    struct Step {
        Role sender;
        uint8_t flags;
        uint16_t length;
        uint32_t sequence;
        uint32_t acknowledgement;
    };

    static Role peer(Role role) { return role == client ? server : client; }
    void control(Role sender, uint8_t flags);

    Host _hosts[2];
    std::vector<Step> _script;
    size_t _written = 0;
};

} // namespace weir::bench
