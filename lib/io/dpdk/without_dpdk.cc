#include "io/dpdk/symmetric_rss.hh"

namespace weir::io {

std::string make_rss_symmetric(uint16_t /*port*/) {
    return "Weir was built without DPDK's headers";
}

} // namespace weir::io
