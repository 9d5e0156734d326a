// A rule's `pcre`, run by PCRE2 with a meter on its work.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "detect/rules/automaton.hh"
#include "detect/rules/step.hh"
#include "weir/bytes.hh"

struct pcre2_real_code_8;

namespace weir::detect::rules {

/// An expression that matches the content, whatever flags are in force around it.
std::string pattern_of(const Content &content);

/// A compiled `pcre`. All engines share it.
class Regex {
  public:
    /// `flags` are those of `ismxAEG`. Throws `std::invalid_argument`.
    Regex(std::string_view pattern, std::string_view flags);

    /// Whether it can match only at the start of its subject.
    bool anchored() const { return _anchored; }
    /// Whether a match may depend on where the subject starts, as with `^` or `\b`.
    bool depends_on_start() const { return _depends_on_start; }
    /// Whether more bytes may undo a match, as with `$` or `(?!x)`.
    bool depends_on_end() const { return _depends_on_end; }
    /// Whether it is free of back references and lookaround, which an automaton only approximates.
    bool is_regular() const { return _is_regular; }
    uint32_t group_count() const { return _group_count; }
    bool is_caseless() const { return has_flag('i'); }
    /// Bytes with which every match starts, in lower case if it is caseless; perhaps none.
    const std::string &leading_literal() const { return _leading_literal; }
    /// Runs of bytes that every match holds in some letter case; perhaps none.
    std::vector<std::string> required_literals() const;

    // Few expressions ever need an automaton, so each of these is compiled at its first use.

    /// With `from_start`, the automaton is for a search that begins at the subject's first byte.
    /// Otherwise it is for one that begins at any later byte.
    const Automaton &automaton(bool from_start) const;
    /// Whether it starts with its only `^`, so that it can be joined to a content.
    bool can_follow_content() const { return _can_follow_content; }
    /// An automaton that matches `content` followed by this expression. It is compiled once, so
    /// every call must pass the same content.
    const Automaton &automaton_behind(const Content &content) const;

  private:
    friend class RegexRunner;
    struct Free {
        void operator()(pcre2_real_code_8 *code) const;
    };
    using Code = std::unique_ptr<pcre2_real_code_8, Free>;
    template <typename T>
    struct Lazy {
        std::once_flag once;
        T value;
    };

    bool has_flag(char flag) const { return _flags.find(flag) != std::string::npos; }
    void compile();
    /// Most expressions never run, so machine code is made at first use.
    const pcre2_real_code_8 *machine_code(bool partial) const;

    std::string _pattern;
    std::string _flags;
    std::string _leading_literal;
    Code _code;
    bool _anchored = false;
    bool _depends_on_start = false;
    bool _depends_on_end = false;
    bool _can_follow_content = false;
    bool _is_regular = true;
    bool _meters_items = true; ///< if not, only the start of each attempt is metered
    uint32_t _group_count = 0;
    int64_t _callout_cost = 0;
    mutable std::array<Lazy<Code>, 2> _machine_code;
    mutable std::array<Lazy<Automaton>, 2> _automata;
    mutable Lazy<Automaton> _behind_content;
};

/// One engine's working memory for regular expressions.
class RegexRunner {
  public:
    struct Subject {
        Bytes bytes;
        size_t from = 0;          ///< where the search starts
        bool has_start = true;    ///< `^` may match at the first byte
        bool has_end = true;      ///< `$` may match behind the last
        bool is_partial = false;  ///< an attempt that reaches the last byte gives `needs_more`
        bool one_attempt = false; ///< a match has to start at `from`
    };
    enum class Outcome : uint8_t { no_match, match, needs_more, over_limit };
    struct Result {
        Outcome outcome;
        /// The end of a match, or the start of the attempt that needs more.
        size_t offset = 0;
    };

    RegexRunner();
    ~RegexRunner();

    /// Takes its cost from `work`, and gives up when that falls below zero.
    Result run(const Regex &regex, const Subject &subject, int64_t &work);
    /// What the first group has captured in the latest run, which matched `subject`.
    std::string_view first_group(std::string_view subject) const;

  private:
    struct State;
    std::unique_ptr<State> _state;
};

} // namespace weir::detect::rules
