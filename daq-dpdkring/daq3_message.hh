// A delivery, as DAQ 3 presents it.
#pragma once

#include <daq_common.h>

#include "io/snort/consumer.hh"

namespace weir::io::snort {

/// `message` points to other members, so the object must not be moved or copied.
struct Daq3Message {
    /// Makes `message` describe `delivery`.
    void describe();

    Delivery delivery{};
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): `describe` sets its type
    DAQ_Msg_t message{};
    bool is_fresh = false; ///< Snort got it in its latest batch, and has given no verdict

  private:
    void describe_packet();
    void describe_headers();
    void describe_flow();

    DAQ_PktHdr_t _header{};
    DAQ_PktDecodeData_t _decoded{};
    DAQ_FlowStats_t _flow{};
};

} // namespace weir::io::snort
