// Finds the files in the body of one HTTP message.
#pragma once

#include "base/base64.hh"
#include "proto/http/fields.hh"
#include "proto/mime/multipart.hh"

namespace weir::proto {

/// A body is one file, unless it is a form or a set of ranges.
class BodyFiles {
  public:
    /// The further parts of a body are one truncated file.
    static constexpr unsigned most_files = 1000;
    /// With a longer head, the ranges in a body are not joined, since each would hash that head.
    static constexpr size_t longest_repeated_text = 8192;
    /// The records of a body's parts repeat at most this much of its heads. The further parts have
    /// no carrier, and do not take the body's name.
    static constexpr size_t most_repeated_text = 256 << 10;
    /// So many parts of a compressed body wait for its checksum. An earlier one is closed unverified.
    static constexpr size_t most_waiting_parts = 16;

    /// Describes the transaction, in the arena.
    using MakeCarrier = std::function<HttpDetail &()>;

    /// `request` is that of a response, if it is known.
    BodyFiles(const HttpMessage &message, const HttpMessage *request, const MakeCarrier &carrier,
              ParserContext &context);

    /// Withdraws the range that `request` has uploaded, if this response refuses it.
    static void note_response(const HttpMessage &response, const HttpMessage *request,
                              ParserContext &context);

    void add(const BodyPiece &piece, const MakeCarrier &carrier, ParserContext &context);
    void end(const MessageEnd &end, const MakeCarrier &carrier, ParserContext &context);
    /// The body will not be read to its end.
    void abandon(ParserContext &context);
    /// The body starts again, so what was read of it was wrong.
    void discard(ParserContext &context);
    /// For an owner that will call none of those, and must close the files itself.
    void list_open_files(std::vector<StreamId> &files) const;

  private:
    class PartHandler;

    void open(FileInfo info, const MakeCarrier &carrier, ParserContext &context);
    void write(Bytes bytes, const MakeCarrier &carrier, ParserContext &context);
    void skip(uint64_t gap, const MakeCarrier &carrier, ParserContext &context);
    void close(FileEnd end, ParserContext &context);
    void close_part(bool is_complete, const MakeCarrier &carrier, ParserContext &context);
    void close_waiting(size_t kept, bool is_intact, const MakeCarrier *carrier,
                       ParserContext &context);
    bool may_repeat_head() const {
        return _head_size * (_file_count + _field_count) <= most_repeated_text;
    }

    struct WaitingPart {
        StreamId file;
        bool has_carrier;
    };

    FileInfo _info; ///< of the body as a whole
    std::optional<MultipartReader> _parts;
    std::optional<FileInfo> _unnamed_part; ///< it becomes a file at its first byte
    std::optional<Base64> _base64;         ///< for a part in that encoding
    std::vector<WaitingPart> _waiting;
    bool _parts_are_ranges = false;
    bool _is_in_part = false; ///< and not in the preamble or the epilogue
    bool _is_field = false;   ///< the open file is a part that may be post data
    bool _is_compressed = false;
    bool _may_be_whole = true;
    bool _is_damaged = false;
    size_t _head_size = 0; ///< of the message and its request
    unsigned _file_count = 0;
    unsigned _field_count = 0;
    uint64_t _body_size = 0;
    StreamId _file = own_stream; ///< the one that is open, if any
    uint64_t _file_size = 0;
    uint64_t _gap = 0; ///< since the open file's last bytes
};

} // namespace weir::proto
