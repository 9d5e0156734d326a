// The PROXY protocol, by which one proxy tells the next who its client is.
#pragma once

#include <string>

#include "proxy/core/client.hh"

namespace weir::proxy {

/// The header for a connection on behalf of `client`, in version 1 or 2.
std::string proxy_header(const Client &client, unsigned version);

/// Removes a header of either version from the input, and gives its addresses to the client.
/// Returns false if more bytes are needed. Throws `std::invalid_argument`.
bool read_proxy_header(Slices &input, Client &client);

} // namespace weir::proxy
