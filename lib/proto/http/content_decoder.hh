// Undoes the codings of one HTTP body.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "proto/http/dechunker.hh"
#include "proto/http/decompressor.hh"
#include "proto/http/framing.hh"

namespace weir::proto {

/// Each coding is a stage that feeds the next. A stage whose input turns out not to be in its
/// coding passes that input on as it is, from its first byte.
class ContentDecoder {
  public:
    enum class Fault : uint8_t {
        not_decoded, ///< the bytes are passed on as they are, which is all a receiver can do too
        unreadable,  ///< a receiver may be able to decode bytes that were not decoded here
        limited      ///< the rest of the body is skipped
    };

    class Output {
      public:
        virtual void on_decoded(std::string_view bytes) = 0;
        /// The output starts again from the beginning of the body, which is now decoded in another
        /// way.
        virtual void on_restart() = 0;
        virtual void on_fault(Fault fault) = 0;
        /// How many of `size` more decompressed bytes are within the limits, where the stage has
        /// given `so_far` already.
        virtual size_t admit(size_t size, uint64_t so_far) = 0;
        /// Room for a stage's output, which all decoders may share.
        virtual std::vector<uint8_t> &buffer(size_t stage) = 0;
        virtual bool wants_checksums() const = 0;

      protected:
        ~Output() = default;
    };

    void start(const Codings &codings);
    void write(std::string_view bytes, Output &output);
    /// The body is over. Frees the decompressors.
    void finish(Output &output);

    /// Whether the output may differ from the input.
    bool has_codings() const { return !_stages.empty(); }
    /// Whether the output from here on follows the end of the coded content.
    bool is_past_end() const { return _is_past_end; }
    /// Whether some of the content could not be decoded, has a wrong checksum or lacks its end.
    bool is_damaged() const { return _is_damaged || _stopped; }
    size_t footprint() const;

  private:
    struct Stage {
        enum class State : uint8_t {
            first,
            decoding,
            between_streams,
            chunks,
            possible_chunks, ///< it is read as it is, though a lenient receiver may find chunks
            before_trailers,
            trailers,
            unknown_coding,
            as_is
        };

        explicit Stage(Coding name)
            : coding(name), state(name == Coding::unknown ? State::unknown_coding : State::first) {}

        Coding coding;
        State state;
        Decompressor::Format format{};
        std::unique_ptr<Decompressor> decompressor;
        Dechunker dechunker;
        std::string size_line; ///< of a chunk, as far as it has come
        /// A copy of the stage's first input, kept so that it can be passed on undecoded if
        /// decoding fails.
        std::string opening;
        size_t shown = 0; ///< how much of `opening` was passed on, since it is text
        uint64_t consumed = 0;
        uint64_t produced = 0;
        bool is_binary = false; ///< its opening is known not to be text
    };
    class Pass;

    std::vector<Stage> _stages; ///< the outermost coding first
    bool _stopped = false;
    bool _is_past_end = false;
    bool _is_damaged = false;
    bool _reported = false; ///< `not_decoded`, which is said once for a body
};

} // namespace weir::proto
