// A rule's `pcre`, run by PCRE2 with a meter on its work.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string_view>

#include "weir/bytes.hh"

struct pcre2_real_code_8;

namespace weir::rules {

/// Engines share it.
class Regex {
  public:
    /// `flags` are those of `ismxAEG`. Throws `std::invalid_argument`.
    Regex(std::string_view pattern, std::string_view flags);

    /// Whether it can match only at the start of its subject.
    bool anchored() const { return _anchored; }

  private:
    friend class RegexRunner;
    struct Free {
        void operator()(pcre2_real_code_8 *code) const;
    };
    using Code = std::unique_ptr<pcre2_real_code_8, Free>;

    /// Most expressions never run, so machine code is made at first use.
    const pcre2_real_code_8 *machine_code(bool partial) const;

    Code _code;
    bool _anchored = false;
    int64_t _item_cost = 0;
    mutable std::array<std::once_flag, 2> _once;
    mutable std::array<Code, 2> _compiled;
};

/// One engine's working memory for regular expressions.
class RegexRunner {
  public:
    struct Subject {
        Bytes bytes;
        size_t from = 0;       ///< where the search starts
        bool has_start = true; ///< `^` may match at the first byte
        bool has_end = true;   ///< `$` may match behind the last
    };
    enum class Outcome : uint8_t { no_match, match, needs_more, over_limit };
    struct Result {
        Outcome outcome;
        size_t end = 0;
    };
    /// The least work that a run takes.
    static constexpr int64_t call_cost = 200;

    RegexRunner();
    ~RegexRunner();

    /// Takes its cost from `work`, and gives up by leaving it below zero. With `partial`, a search that
    /// reaches the subject's end gives `needs_more`.
    Result run(const Regex &regex, const Subject &subject, bool partial, int64_t &work);

  private:
    struct State;
    std::unique_ptr<State> _state;
};

} // namespace weir::rules
