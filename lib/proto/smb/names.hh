// The names of SMB's numbers, as Suricata spells them. A number without a name is given in decimal.
#pragma once

#include "proto/smb/transaction.hh"

namespace weir::proto {

std::string smb_command_name(const SmbHeader &header);
std::string smb_dialect_name(uint16_t dialect);
std::string smb_function_name(uint32_t control_code);
std::string nt_status_name(uint32_t status);
/// The status has the class in its lowest byte, and the code in its upper half.
std::string dos_status_name(uint32_t status);
/// Takes 16 bytes, and orders them as Suricata does, which reverses the last two groups as well.
std::string smb_guid_text(Bytes guid);

} // namespace weir::proto
