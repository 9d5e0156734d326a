// Snort's BPF.
#pragma once

#include <memory>

#include "io/snort/protocol.hh"

struct bpf_program;

namespace weir::io::snort {

class PacketFilter {
  public:
    /// Accepts everything.
    PacketFilter() = default;
    /// Throws with libpcap's reason.
    explicit PacketFilter(const char *expression);

    bool accepts(const uint8_t *frame, const Descriptor &descriptor) const {
        return !_program || run(frame, descriptor);
    }

  private:
    bool run(const uint8_t *frame, const Descriptor &descriptor) const;

    std::shared_ptr<bpf_program> _program;
};

} // namespace weir::io::snort
