// Takes a mail apart: into its multiparts, the messages that it encloses, and their decoded bodies.
#pragma once

#include <memory>

#include "proto/mime/head.hh"
#include "proto/mime/multipart.hh"
#include "proto/mime/transfer_decoder.hh"
#include "weir/event.hh"

namespace weir::proto {

/// A mail or one of its parts: a head, and a body that may hold further entities. What it finds does
/// not depend on how its input is cut.
class MimeEntity {
  public:
    static constexpr unsigned deepest = 64;

    /// An entity is open from its `on_head` to its `on_end`, and its depth tells it from the other
    /// open ones. The mail itself has depth 0. Arguments are borrowed for the call.
    class Handler {
      public:
        /// `is_leaf` says that no entities will be found in its body.
        virtual void on_head(unsigned depth, const MimeHead &head, bool is_leaf) = 0;
        /// The next decoded bytes of its body. The size of a gap in an encoded body is an estimate.
        virtual void on_body(unsigned depth, const Chunk &chunk) = 0;
        /// `is_complete` says that its end was reached, and `has_loss` that bytes were lost
        /// which no chunk has shown.
        virtual void on_end(unsigned depth, bool is_complete, bool has_loss) = 0;
        /// A part is beyond a limit, so it may hold others that are not found.
        virtual void on_limit() = 0;

      protected:
        ~Handler() = default;
    };

    /// In a digest, a part without a type is a message.
    explicit MimeEntity(unsigned depth = 0, bool is_in_digest = false)
        : _depth(depth), _is_in_digest(is_in_digest) {}

    void read(std::string_view input, Handler &handler);
    void skip_gap(uint64_t size, Handler &handler);
    /// Call it once. `is_complete` is false if the input was cut short.
    void finish(bool is_complete, Handler &handler);

    const MimeHead &head() const { return _head; }
    bool is_in_body() const { return _is_in_body; }
    size_t footprint() const;

  private:
    class PartSplitter;

    void begin_body(Handler &handler);
    void decode(std::string_view input, Handler &handler);
    void pass_on(Bytes decoded, Handler &handler);
    void finish_child(bool is_complete, Handler &handler);

    MimeHead _head;
    TransferDecoder _decoder;
    std::unique_ptr<MultipartReader> _parts;
    std::unique_ptr<MimeEntity> _child; ///< the present part, or the enclosed message
    uint64_t _offset = 0;               ///< in the decoded body
    uint64_t _gap = 0;                  ///< lost since the last decoded byte
    unsigned _depth;
    bool _is_in_digest;
    bool _is_digest = false;
    bool _is_in_body = false;
    bool _has_gap_in_head = false; ///< it may have held the coding, or the start of the body
    bool _is_out_of_step = false;  ///< base64 cannot be decoded until the next line
};

} // namespace weir::proto
