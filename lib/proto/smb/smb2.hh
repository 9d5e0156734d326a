// Reads the commands of SMB 2 and 3 (MS-SMB2).
#pragma once

#include "proto/smb/session.hh"

namespace weir::proto {

constexpr size_t smb2_header_size = 64;

/// What the related commands of a compound request take from the command before them.
struct Smb2Compound {
    uint64_t session_id = 0;
    uint32_t tree_id = 0;
    SmbHandleNumber handle = 0;
};

// These take the header.
bool is_smb2_response(Bytes header);
/// How many bytes of the command `read_smb2` needs, if it has as many.
size_t smb2_head_size(Bytes header);

void read_smb2(const SmbMessage &message, SmbSession &session, Smb2Compound &compound);

} // namespace weir::proto
