// What is known of an SMB request and its response, in terms that all versions share.
#pragma once

#include <string>
#include <vector>

#include "proto/dcerpc/call.hh"
#include "proto/ntlm/identity.hh"

namespace weir::proto {

namespace smb_event = dcerpc_event;

struct SmbHeader {
    uint8_t version = 2; ///< 1, or 2 for SMB 2 and 3
    uint16_t command = 0;
    std::optional<uint32_t> status; ///< a request has none
    bool is_dos_status = false;
    uint64_t session_id = 0;
    uint32_t tree_id = 0;
    uint64_t message_id = 0;
};

/// Each member is present only for the commands that it belongs to. fields.cc explains them.
struct SmbTransaction : DcerpcTransaction {
    using Text = std::optional<std::string>;

    SmbHeader header;
    std::string dialect;

    // Negotiation
    std::vector<std::string> client_dialects;
    Text client_guid, server_guid;
    std::optional<uint32_t> max_read_size, max_write_size;

    // Session setup
    std::optional<NtlmIdentity> ntlm;
    Text kerberos_realm;
    std::vector<std::string> kerberos_service;
    Text client_os, client_software, server_os, server_software;

    // Trees
    Text share;
    bool is_pipe = false;
    std::optional<uint8_t> share_type;
    Text requested_service, service;

    // Files
    Text filename, directory, fuid, old_name, new_name;
    std::optional<uint32_t> disposition;
    std::optional<bool> deletes_on_close;
    std::optional<uint64_t> created, accessed, modified, changed, size;
    std::optional<uint32_t> function;
    std::string_view subcommand;

    size_t footprint() const;
};

const Schema &smb_schema();

} // namespace weir::proto
