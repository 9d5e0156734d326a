// Finds who logs in, from the GSS-API token of a session setup.
#pragma once

#include "proto/smb/transaction.hh"

namespace weir::proto {

/// Gives the transaction the names of an NTLM message or a Kerberos ticket, in SPNEGO or bare.
void read_security_blob(Bytes blob, SmbTransaction &transaction);

} // namespace weir::proto
