#include "proto/smb/names.hh"

#include <fmt/core.h>

#include "base/code_names.hh"

namespace weir::proto {
namespace {

constexpr CodeName smb1_commands[] = {{0x00, "CREATE_DIRECTORY"},
                                      {0x01, "DELETE_DIRECTORY"},
                                      {0x02, "OPEN"},
                                      {0x03, "CREATE"},
                                      {0x04, "CLOSE"},
                                      {0x05, "FLUSH"},
                                      {0x06, "DELETE"},
                                      {0x07, "RENAME"},
                                      {0x08, "QUERY_INFORMATION"},
                                      {0x09, "SET_INFORMATION"},
                                      {0x0A, "READ"},
                                      {0x0B, "WRITE"},
                                      {0x0C, "LOCK_BYTE_RANGE"},
                                      {0x0D, "UNLOCK_BYTE_RANGE"},
                                      {0x0E, "CREATE_TEMPORARY"},
                                      {0x0F, "CREATE_NEW"},
                                      {0x10, "CHECK_DIRECTORY"},
                                      {0x11, "PROCESS_EXIT"},
                                      {0x12, "SEEK"},
                                      {0x13, "LOCK_AND_READ"},
                                      {0x14, "WRITE_AND_UNLOCK"},
                                      {0x24, "LOCKING_ANDX"},
                                      {0x25, "TRANS"},
                                      {0x2B, "ECHO"},
                                      {0x2C, "WRITE_AND_CLOSE"},
                                      {0x2D, "OPEN_ANDX"},
                                      {0x2E, "READ_ANDX"},
                                      {0x2F, "WRITE_ANDX"},
                                      {0x32, "TRANS2"},
                                      {0x33, "TRANS2_SECONDARY"},
                                      {0x34, "FIND_CLOSE2"},
                                      {0x71, "TREE_DISCONNECT"},
                                      {0x72, "NEGOTIATE_PROTOCOL"},
                                      {0x73, "SESSION_SETUP_ANDX"},
                                      {0x74, "LOGOFF_ANDX"},
                                      {0x75, "TREE_CONNECT_ANDX"},
                                      {0x80, "QUERY_INFO_DISK"},
                                      {0xA0, "NT_TRANS"},
                                      {0xA1, "NT_TRANS_SECONDARY"},
                                      {0xA2, "NT_CREATE_ANDX"},
                                      {0xA4, "NT_CANCEL"}};

constexpr CodeName smb2_commands[] = {{0, "NEGOTIATE_PROTOCOL"},
                                      {1, "SESSION_SETUP"},
                                      {2, "SESSION_LOGOFF"},
                                      {3, "TREE_CONNECT"},
                                      {4, "TREE_DISCONNECT"},
                                      {5, "CREATE"},
                                      {6, "CLOSE"},
                                      {7, "FLUSH"},
                                      {8, "READ"},
                                      {9, "WRITE"},
                                      {10, "LOCK"},
                                      {11, "IOCTL"},
                                      {12, "CANCEL"},
                                      {13, "KEEPALIVE"},
                                      {14, "FIND"},
                                      {15, "CHANGE_NOTIFY"},
                                      {16, "GET_INFO"},
                                      {17, "SET_INFO"},
                                      {18, "OPLOCK_BREAK"}};

constexpr CodeName smb2_dialects[] = {{0x202, "2.02"}, {0x210, "2.10"}, {0x222, "2.22"},
                                      {0x224, "2.24"}, {0x2FF, "2.??"}, {0x300, "3.00"},
                                      {0x302, "3.02"}, {0x310, "3.10"}, {0x311, "3.11"}};

/// The control codes of MS-SMB2 and MS-FSCC that clients send to servers.
constexpr CodeName control_codes[] = {{0x060194, "DFS_GET_REFERRALS"},
                                      {0x0601B0, "DFS_GET_REFERRALS_EX"},
                                      {0x090028, "IS_VOLUME_MOUNTED"},
                                      {0x09002C, "IS_PATHNAME_VALID"},
                                      {0x09003C, "GET_COMPRESSION"},
                                      {0x090060, "FILESYSTEM_GET_STATISTICS"},
                                      {0x090064, "GET_NTFS_VOLUME_DATA"},
                                      {0x090073, "GET_RETRIEVAL_POINTERS"},
                                      {0x09008F, "FIND_FILES_BY_SID"},
                                      {0x09009C, "GET_OBJECT_ID"},
                                      {0x0900A4, "SET_REPARSE_POINT"},
                                      {0x0900A8, "GET_REPARSE_POINT"},
                                      {0x0900AC, "DELETE_REPARSE_POINT"},
                                      {0x0900C0, "CREATE_OR_GET_OBJECT_ID"},
                                      {0x0900C4, "SET_SPARSE"},
                                      {0x0900D7, "SET_ENCRYPTION"},
                                      {0x0900EB, "READ_FILE_USN_DATA"},
                                      {0x0900EF, "WRITE_USN_CLOSE_RECORD"},
                                      {0x09027C, "GET_INTEGRITY_INFORMATION"},
                                      {0x090284, "QUERY_FILE_REGIONS"},
                                      {0x090300, "QUERY_SHARED_VIRTUAL_DISK_SUPPORT"},
                                      {0x090304, "SVHDX_SYNC_TUNNEL_REQUEST"},
                                      {0x090350, "STORAGE_QOS_CONTROL"},
                                      {0x090364, "SVHDX_ASYNC_TUNNEL_REQUEST"},
                                      {0x0940CF, "QUERY_ALLOCATED_RANGES"},
                                      {0x094264, "OFFLOAD_READ"},
                                      {0x0980C8, "SET_ZERO_DATA"},
                                      {0x098208, "FILE_LEVEL_TRIM"},
                                      {0x098268, "OFFLOAD_WRITE"},
                                      {0x098344, "DUPLICATE_EXTENTS_TO_FILE"},
                                      {0x09C040, "SET_COMPRESSION"},
                                      {0x09C280, "SET_INTEGRITY_INFORMATION"},
                                      {0x110018, "PIPE_WAIT"},
                                      {0x11400C, "PIPE_PEEK"},
                                      {0x11C017, "PIPE_TRANSCEIVE"},
                                      {0x140078, "SRV_REQUEST_RESUME_KEY"},
                                      {0x1401D4, "LMR_REQUEST_RESILIENCY"},
                                      {0x1401FC, "QUERY_NETWORK_INTERFACE_INFO"},
                                      {0x140200, "VALIDATE_NEGOTIATE_INFO_224"},
                                      {0x140204, "VALIDATE_NEGOTIATE_INFO"},
                                      {0x144064, "SRV_ENUMERATE_SNAPSHOTS"},
                                      {0x1440F2, "SRV_COPYCHUNK"},
                                      {0x1441BB, "SRV_READ_HASH"},
                                      {0x1480F2, "SRV_COPYCHUNK_WRITE"}};

constexpr CodeName dos_errors[] = {{0, "SUCCESS"},
                                   {1, "BAD_FUNC"},
                                   {2, "BAD_FILE"},
                                   {3, "BAD_PATH"},
                                   {4, "TOO_MANY_OPEN_FILES"},
                                   {5, "ACCESS_DENIED"}};
constexpr CodeName server_errors[] = {
    {1, "ERROR"}, {2, "BADPW"}, {3, "BADTYPE"}, {4, "ACCESS"}, {91, "BADUID"}};

} // namespace

std::string smb_command_name(const SmbHeader &header) {
    return header.version == 1 ? code_name("SMB1_COMMAND_", smb1_commands, header.command)
                               : code_name("SMB2_COMMAND_", smb2_commands, header.command);
}

std::string smb_dialect_name(uint16_t dialect) {
    return code_name("", smb2_dialects, dialect);
}

std::string smb_function_name(uint32_t control_code) {
    return code_name("FSCTL_", control_codes, control_code);
}

std::string dos_status_name(uint32_t status) {
    const uint32_t error_class = status & 0xFF, code = status >> 16;
    return error_class == 1   ? code_name("DOS_", dos_errors, code)
           : error_class == 2 ? code_name("SRV_", server_errors, code)
                              : fmt::format("UNKNOWN_{:02x}_{:04x}", error_class, code);
}

std::string smb_guid_text(Bytes guid) {
    constexpr Uuid order = {3, 2, 1, 0, 5, 4, 7, 6, 9, 8, 11, 10, 15, 14, 13, 12};
    Uuid ordered{};
    if (guid.size != ordered.size())
        return {};
    for (size_t place = 0; place < ordered.size(); ++place)
        ordered[place] = guid[order[place]];
    return uuid_text(ordered);
}

} // namespace weir::proto
