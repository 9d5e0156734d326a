// Kerberos's events, fields and rule keywords.
#pragma once

#include "proto/krb5/message.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace krb5_event {
enum : uint32_t { request, response };
}

struct Krb5Transaction : Transaction {
    Krb5Message message;
    uint8_t request_type = 0; ///< of the request that it answers, or 0 if none was seen
};

const Schema &krb5_schema();

} // namespace weir::proto
