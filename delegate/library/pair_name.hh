// The program's end of a pair is bound to an abstract name that holds the client's addresses. So the
// library keeps no table, and the addresses survive dup, fork, exec and passing to another process.
#pragma once

#include <sys/un.h>

#include <optional>

#include "proxy/delegation/protocol.hh"

namespace weir::delegate {

struct __attribute__((packed)) PairName {
    /// Empty for any other address.
    static std::optional<PairName> in(const sockaddr_storage &address, socklen_t size);
    /// Returns the size of the address.
    socklen_t write(sockaddr_un &address) const;

    /// It makes the name unique.
    uint64_t cookie;
    proxy::delegation::Addresses addresses;
};

} // namespace weir::delegate
