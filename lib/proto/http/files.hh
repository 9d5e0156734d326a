// Finds the files in the body of one HTTP message.
#pragma once

#include "proto/http/fields.hh"
#include "proto/mime/multipart.hh"

namespace weir::proto {

/// A body is one file, unless it is a form or a set of ranges.
class BodyFiles {
  public:
    /// The further parts of a body are one truncated file.
    static constexpr unsigned most_files = 1000;
    /// With a longer head, the parts of a body have no carrier and are not joined, since each
    /// would repeat that head.
    static constexpr size_t longest_repeated_text = 8192;

    /// Describes the transaction, in the arena.
    using MakeCarrier = std::function<HttpDetail &()>;

    /// `request` is that of a response, if it is known.
    BodyFiles(const HttpMessage &message, const HttpMessage *request, ParserContext &context);

    void add(const BodyPiece &piece, const MakeCarrier &carrier, ParserContext &context);
    void end(const MessageEnd &end, const MakeCarrier &carrier, ParserContext &context);
    /// The body will not be read to its end.
    void abandon(ParserContext &context);
    /// The body starts again, so what was read of it was wrong.
    void discard(ParserContext &context);

  private:
    class PartHandler;

    void open(const FileInfo &info, ParserContext &context);
    void write(Bytes bytes, ParserContext &context);
    void skip(uint64_t gap, PartHandler &handler, ParserContext &context);
    void close(FileEnd end, ParserContext &context);

    FileInfo _info; ///< of the body as a whole
    std::optional<MultipartReader> _parts;
    std::optional<FileInfo> _unnamed_part; ///< it becomes a file at its first byte
    bool _parts_are_ranges = false;
    bool _is_before_parts = true;
    bool _may_be_whole = true;
    bool _is_damaged = false;
    bool _has_long_head = false;
    unsigned _file_count = 0;
    uint64_t _body_size = 0;
    StreamId _file = own_stream; ///< the one that is open, if any
    uint64_t _file_size = 0;
    uint64_t _gap = 0; ///< since the open file's last bytes
};

} // namespace weir::proto
