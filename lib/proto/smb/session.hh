// The state of an SMB connection that does not depend on the version: its requests and its trees.
#pragma once

#include "base/struct_view.hh"
#include "proto/smb/handles.hh"

namespace weir::proto {

/// One command, or in SMB 1 one chain of them.
struct SmbMessage {
    Direction direction;
    Bytes head;  ///< its first bytes, which hold all but the data of files and pipes
    size_t size; ///< of all of it
};

/// A request that awaits its response.
struct SmbRequest {
    enum class Effect : uint8_t { none, opens, closes, reads, exchanges, disconnects };

    std::unique_ptr<SmbTransaction> transaction; ///< null if it gets no record
    Effect effect = Effect::none;
    SmbHandleNumber handle = 0;
    uint64_t offset = 0; ///< of a read
    uint32_t tree_id = 0;
    uint64_t losses = 0;

    size_t footprint() const { return transaction ? transaction->footprint() : 0; }
};

class SmbSession {
  public:
    static constexpr size_t most_requests = 8192;
    static constexpr size_t most_trees = 4096;

    SmbSession() = default;
    SmbSession(const SmbSession &) = delete;
    SmbSession &operator=(const SmbSession &) = delete;

    // Requests and responses

    /// Gives the request a transaction, and so a record.
    SmbTransaction &record(SmbRequest &request, const SmbHeader &header);
    /// Raises the request, and keeps it for its response.
    void add_request(const SmbHeader &header, SmbRequest request);
    /// Raises and logs a request that the server does not answer.
    void log_unanswered(SmbRequest request);
    /// The request of a response, or of a request that continues it. Null if it was not seen.
    SmbRequest *find_request(const SmbHeader &header);
    /// Ends the request that `find_request` has found.
    void complete(const SmbHeader &response, bool is_success);

    // Commands

    /// Begins a request that opens a file or a pipe.
    void open(SmbRequest &request, const SmbHeader &header, std::string name);
    /// The same for the command of Windows NT, whose record says more.
    void create(SmbRequest &request, const SmbHeader &header, std::string name,
                uint32_t disposition, uint32_t options);
    /// The server has opened the file. `times` has four FILETIMEs.
    void note_created(SmbRequest &request, const SmbFileId &id, Bytes times, uint64_t size);
    void connect_tree(SmbRequest &request, const SmbHeader &header, std::string path);
    void note_tree(SmbTransaction &transaction, const SmbHeader &response, bool is_pipe);
    /// Null if it is not known.
    const SmbTree *find_tree(const SmbHeader &header) const;

    // The data of files and pipes

    /// Passes on the data at `data_at` in the message. What lies beyond its head follows through
    /// `read_rest`. Returns whether it belongs to a remote procedure call.
    bool pass_data(const SmbMessage &message, const SmbHeader &header, size_t data_at,
                   SmbHandles::Piece piece);
    /// The same for a write. One to a pipe awaits its response, since the server may refuse it.
    void write(SmbRequest &request, const SmbMessage &message, const SmbHeader &header,
               size_t data_at, const SmbHandles::Piece &piece);
    /// The next bytes of a message, after its head and after `gap` lost ones.
    void read_rest(Direction direction, Bytes bytes, uint64_t gap);
    void note_lost_messages(Direction direction);

    /// The connection is over.
    void finish();
    /// The latest request that awaits its response, or else the latest transaction. It may be null.
    const SmbTransaction *current_transaction() const;
    size_t footprint() const;

    SmbReporter reporter;
    SmbHandles handles{reporter};

  private:
    using Key = std::pair<uint32_t, uint64_t>;
    using TreeKey = std::pair<uint64_t, uint32_t>;
    /// Where the data lies in the rest of a message.
    struct Data {
        uint64_t padding = 0;
        uint64_t size = 0;
    };

    static Key key_of(const SmbHeader &header);
    static TreeKey tree_key_of(const SmbHeader &header);
    void abandon(SmbRequest request);
    void log(SmbRequest &request);
    void forget_tree(const TreeKey &key);

    PendingTable<Key, SmbRequest> _requests;
    std::map<TreeKey, SmbTree> _trees;
    size_t _trees_footprint = 0;
    std::unique_ptr<SmbTransaction> _latest;
    size_t _latest_footprint = 0;
    std::array<Data, 2> _data;
    uint64_t _lost_responses = 0;
    bool _has_dropped_request = false;
};

} // namespace weir::proto
