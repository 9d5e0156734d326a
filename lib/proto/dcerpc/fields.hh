// DCERPC's events, fields and rule keywords.
#pragma once

#include "proto/dcerpc/call.hh"

namespace weir::proto {

const Schema &dcerpc_schema();

/// Suricata describes a call a little differently inside a record of SMB.
enum class DcerpcRecord : uint8_t { own, smb };
/// The fields of a `DcerpcTransaction` for this kind of record, with the buffers of rules.
std::vector<FieldSpec> dcerpc_fields(DcerpcRecord record);
/// `dcerpc.iface` and `dcerpc.opnum`, in every dialect.
std::vector<TestSpec> dcerpc_tests();

} // namespace weir::proto
