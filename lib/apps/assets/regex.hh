// PCRE2, over bytes of which more may follow.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;
struct pcre2_real_match_context_8;

namespace weir::apps::assets {

class Regex {
  public:
    /// `flags` are any of i, s and m. Throws `std::invalid_argument`.
    Regex(std::string_view pattern, std::string_view flags);

    unsigned groups() const;

  private:
    friend class Matcher;
    std::shared_ptr<pcre2_real_code_8> _code;
    bool _anchored;
};

/// One for each thread.
class Matcher {
  public:
    static constexpr unsigned max_groups = 9;
    static constexpr uint32_t max_steps = 1'000'000;

    enum class Outcome : uint8_t {
        match,
        undecided, ///< it depends on the bytes that follow
        never,
        too_hard ///< `max_steps`, or the end of PCRE2's stack
    };

    Matcher();

    /// Searches from `from`, and moves it to where a longer subject must be searched from. Unless
    /// the subject is `whole`, only a match that no later byte could change counts.
    Outcome search(const Regex &regex, std::string_view subject, uint32_t &from, bool whole);
    /// Of the last match; empty if the group took no part.
    std::string_view group(unsigned number) const;

  private:
    std::shared_ptr<pcre2_real_match_data_8> _data;
    std::shared_ptr<pcre2_real_match_context_8> _context;
    std::string_view _subject;
};

} // namespace weir::apps::assets
