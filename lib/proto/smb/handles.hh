// The files and pipes that an SMB connection has open, and where their data goes.
#pragma once

#include <memory>
#include <tuple>

#include "proto/dcerpc/association.hh"
#include "proto/smb/transfer.hh"

namespace weir::proto {

/// The server's number for an open file: 2 bytes in SMB 1, and 16 in SMB 2.
struct SmbFileId {
    std::array<uint8_t, 16> bytes{};
    uint8_t size = 0;

    SmbFileId() = default;
    explicit SmbFileId(Bytes wire);
    std::string text() const;
    bool operator<(const SmbFileId &other) const {
        return std::tie(size, bytes) < std::tie(other.size, other.bytes);
    }
};

/// A connection to a share.
struct SmbTree {
    std::string path;
    bool is_pipe = false;
};

/// A handle has a number of its own, since a chain of commands uses it before it has a file ID.
/// Zero is none.
using SmbHandleNumber = uint64_t;

class SmbHandles final : private DcerpcCarrier {
  public:
    static constexpr size_t most_handles = 16384;
    static constexpr size_t most_held_bytes = 64 * mebibyte;

    /// The data of one read, write or exchange on a pipe.
    struct Piece {
        SmbHandleNumber handle;
        uint64_t offset; ///< in the file
        size_t size;
        bool is_for_pipe; ///< its command works only on pipes
        // `SmbSession::pass_data` sets these.
        Direction direction = to_server;
        Bytes start = {}; ///< its first bytes
    };

    explicit SmbHandles(SmbReporter &reporter) : _reporter(reporter) {}

    /// The tree is null if it is not known.
    SmbHandleNumber add(std::string name, const SmbTree *tree);
    /// The server has opened it.
    void bind(SmbHandleNumber number, const SmbFileId &id);
    /// Adds one for a file that was opened unseen.
    SmbHandleNumber find_or_add(const SmbFileId &id, const SmbTree *tree);
    SmbHandleNumber find(const SmbFileId &id) const;
    std::string name_of(SmbHandleNumber number) const;

    void set_size(SmbHandleNumber number, uint64_t size);
    /// A read has found nothing at this offset.
    void note_end_of_file(SmbHandleNumber number, uint64_t offset);
    /// A handle lasts while it is in use, such as by a read that awaits its data.
    void use(SmbHandleNumber number);
    void end_use(SmbHandleNumber number);
    /// The client has asked to close it, which ends its files.
    void begin_close(SmbHandleNumber number);
    /// The server has closed it, or could not open it.
    void end_close(SmbHandleNumber number);
    /// The server has refused data for a pipe, so that begins no PDU, and its calls get no response.
    void refuse_calls(SmbHandleNumber number, const SmbHeader &response);

    /// Returns whether the data belongs to a remote procedure call.
    bool begin_piece(const Piece &piece, const SmbHeader &header, const SmbTree *tree);
    void add_data(Direction direction, Bytes bytes, uint64_t gap);
    void end_piece(Direction direction);
    void note_lost_messages(Direction direction) { ++_losses[direction]; }

    /// The connection is over.
    void finish();
    void list_open_files(std::vector<SmbOpenFile> &files) const;
    size_t footprint() const { return _footprint; }

  private:
    struct Handle {
        std::string name;
        SmbFileId id;
        std::optional<SmbTree> tree;
        std::optional<uint64_t> size;
        std::array<std::unique_ptr<SmbTransfer>, 2> transfers;
        std::unique_ptr<DcerpcAssociation> rpc;
        SmbHeader rpc_header; ///< of the latest message on the pipe
        std::array<uint64_t, 2> losses{};
        size_t weight = 0;
        unsigned users = 0;
        bool is_closing = false;
        bool is_closed = false;
    };

    /// Calls `change(handle)` unless the handle is gone, and then weighs, ends or removes it.
    template <typename Change>
    void update(SmbHandleNumber number, Change &&change);
    void catch_up_on_losses(Handle &handle);
    void begin_transfer(Handle &handle, Direction direction, const SmbHeader &header);
    static void end_transfer(Handle &handle, Direction direction);
    void remove(SmbHandleNumber number);

    ParserContext &context() override { return *_reporter.context; }
    void begin_call(DcerpcCall &call) override;
    DcerpcTransaction &make_transaction(const DcerpcCall &call) override;

    SmbReporter &_reporter;
    std::map<SmbHandleNumber, Handle> _handles;
    std::map<SmbFileId, SmbHandleNumber> _numbers;
    SmbHandleNumber _last_number = 0;
    std::array<SmbHandleNumber, 2> _receivers{}; ///< of the present pieces
    std::array<uint64_t, 2> _losses{};           ///< how often messages were lost
    const Handle *_pipe = nullptr;               ///< whose calls are being raised
    size_t _footprint = 0;
};

} // namespace weir::proto
