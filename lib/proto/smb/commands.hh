// The numbers of the commands that the parser treats specially, from MS-CIFS and MS-SMB2.
#pragma once

#include <cstdint>

namespace weir::proto {

namespace smb1_command {
enum : uint8_t {
    create_directory = 0x00,
    delete_directory = 0x01,
    open = 0x02,
    create = 0x03,
    close = 0x04,
    delete_file = 0x06,
    rename = 0x07,
    read = 0x0A,
    write = 0x0B,
    create_new = 0x0F,
    lock_and_read = 0x13,
    write_and_unlock = 0x14,
    locking_andx = 0x24,
    trans = 0x25,
    trans_secondary = 0x26,
    write_and_close = 0x2C,
    open_andx = 0x2D,
    read_andx = 0x2E,
    write_andx = 0x2F,
    trans2 = 0x32,
    trans2_secondary = 0x33,
    tree_disconnect = 0x71,
    negotiate = 0x72,
    session_setup_andx = 0x73,
    logoff_andx = 0x74,
    tree_connect_andx = 0x75,
    nt_trans_secondary = 0xA1,
    nt_create_andx = 0xA2,
    nt_cancel = 0xA4,
    none = 0xFF
};
}

namespace smb2_command {
enum : uint16_t {
    negotiate,
    session_setup,
    logoff,
    tree_connect,
    tree_disconnect,
    create,
    close,
    flush,
    read,
    write,
    lock,
    ioctl,
    cancel,
    echo,
    query_directory,
    change_notify,
    query_info,
    set_info
};
}

namespace nt_status {
enum : uint32_t {
    success = 0,
    pending = 0x103,
    buffer_overflow = 0x80000005, ///< a pipe has more data than the client has asked for
    end_of_file = 0xC0000011
};
}

} // namespace weir::proto
