// A `pcre` as Hyperscan runs it: in linear time and fixed memory, however long a match is.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weir/bytes.hh"

struct hs_database;
struct hs_scratch;
struct hs_stream;

namespace weir::detect::rules {

struct Automaton {
    std::shared_ptr<hs_database> database; ///< null if Hyperscan refuses the expression
    /// Whether it reports only true matches. An inexact automaton, as for an expression with a back
    /// reference, reports every true match and perhaps false ones too.
    bool is_exact = false;

    /// `flags` are those of a `pcre`. The flags `i`, `s` and `m` are passed to Hyperscan, and `E`
    /// makes the automaton inexact.
    static Automaton compile(const std::string &pattern, std::string_view flags);
};

/// One engine's working memory for automata.
class AutomatonScratch {
  public:
    AutomatonScratch() = default;
    AutomatonScratch(const AutomatonScratch &) = delete;
    ~AutomatonScratch();

  private:
    friend class AutomatonStream;
    hs_scratch *_scratch = nullptr;
};

/// The state of an automaton that is partway through a buffer. A default-constructed object holds
/// no stream, and converts to false.
class AutomatonStream {
  public:
    AutomatonStream() = default;
    /// The first byte that it is given has the offset `start`. Throws `std::bad_alloc`.
    AutomatonStream(const Automaton &automaton, int64_t start, AutomatonScratch &scratch);
    AutomatonStream(const AutomatonStream &other);
    AutomatonStream(AutomatonStream &&other) noexcept = default;
    AutomatonStream &operator=(AutomatonStream other) noexcept;
    ~AutomatonStream();

    explicit operator bool() const { return _state != nullptr; }
    bool is_exact() const { return _state->automaton.is_exact; }
    /// The offset of the next byte that it expects.
    int64_t position() const { return _state->position; }
    size_t footprint() const;

    /// Returns the offsets at which matches end. With `is_last`, the buffer ends with these bytes.
    std::vector<int64_t> read(Bytes bytes, bool is_last, AutomatonScratch &scratch);

  private:
    struct State {
        Automaton automaton;
        hs_stream *stream;
        int64_t start;
        int64_t position;
    };
    std::unique_ptr<State> _state;
};

} // namespace weir::detect::rules
