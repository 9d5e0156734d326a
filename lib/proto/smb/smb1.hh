// Reads the commands of SMB 1 (MS-CIFS and MS-SMB).
#pragma once

#include "proto/smb/session.hh"

namespace weir::proto {

/// The header, and the count of words and the AndX command that may follow it.
constexpr size_t smb1_opening_size = 34;

// These take the opening.
bool is_smb1_response(Bytes opening);
/// How many bytes of the message `read_smb1` needs, if it has as many.
size_t smb1_head_size(Bytes opening);

void read_smb1(const SmbMessage &message, SmbSession &session);

/// One command of a chain: its parameter words, and then its bytes.
class Smb1Command {
  public:
    Smb1Command(const SmbMessage &whole, size_t at);

    // The offsets of these count bytes from the first word.
    uint16_t u16(size_t at) { return view.u16(_words_at + at); }
    uint32_t u32(size_t at) { return view.u32(_words_at + at); }
    uint64_t u64(size_t at) { return view.u64(_words_at + at); }
    Bytes bytes(size_t at, size_t count) { return view.bytes(_words_at + at, count); }
    SmbFileId file_id(size_t at) { return SmbFileId(bytes(at, 2)); }

    /// The string at `position`, which moves past it. It may end with the message.
    std::string string();
    std::string byte_string();
    /// A string after a byte that gives its format.
    std::string marked_string();

    const SmbMessage &message;
    StructView view;
    SmbHeader header;
    size_t word_count;
    size_t position; ///< in the message; at first that of the command's bytes
    bool is_unicode;

  private:
    size_t _words_at;
};

/// `chain_handle` is the file that an earlier command of the chain has opened, or zero.
void read_smb1_request(Smb1Command &command, SmbSession &session, SmbHandleNumber &chain_handle);
void read_smb1_response(Smb1Command &command, SmbSession &session);

} // namespace weir::proto
