// The record marking of ONC RPC over TCP, from RFC 5531.
#pragma once

#include "weir/framer.hh"

namespace weir::proxy {

/// A message is a record without its marks, and its ID is the XID.
class RpcFramer final : public Framer {
  public:
    bool read(Direction direction, Slices &input, Slices &message) override;
    void write(Direction direction, Slices &message, Slices &output) override;
    std::optional<uint64_t> id_of(const Slices &message) override;

  private:
    /// The bytes of the present fragment that have not arrived.
    uint32_t _left = 0;
    bool _is_last_fragment = false;
};

} // namespace weir::proxy
