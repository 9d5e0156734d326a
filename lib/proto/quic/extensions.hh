// The list of a hello's extensions in a record of QUIC.
#pragma once

#include "weir/schema.hh"

namespace weir::proto {

/// Writes an object for each, with its `name`, its `type` and for some types its `values`.
void write_hello_extensions(Bytes extensions, bool of_client, FieldValue &out);

} // namespace weir::proto
