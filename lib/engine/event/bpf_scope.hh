// A scope written as a pcap filter.
#pragma once

#include <memory>
#include <string>

#include "weir/flow.hh"

struct bpf_program;

namespace weir::engine {

/// Tests a flow as a plain IP packet from its client to its server, so that the answer does not
/// depend on links, tunnels, extension headers or which end was seen first.
class BpfScope {
  public:
    /// Throws `std::invalid_argument` with libpcap's reason.
    explicit BpfScope(const std::string &expression);

    bool operator()(const Flow &flow, const Packet &first) const;

  private:
    std::shared_ptr<bpf_program> _program;
};

} // namespace weir::engine
