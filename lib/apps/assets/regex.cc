#include "apps/assets/regex.hh"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>
#include <stdexcept>

#include "base/text_file.hh"

namespace weir::apps::assets {
namespace {

PCRE2_SPTR units(std::string_view text) {
    return reinterpret_cast<PCRE2_SPTR>(text.data());
}

uint32_t info(const pcre2_code *code, uint32_t what) {
    uint32_t value = 0;
    pcre2_pattern_info(code, what, &value);
    return value;
}

uint32_t option_of(char flag) {
    switch (flag) {
    case 'i':
        return PCRE2_CASELESS;
    case 's':
        return PCRE2_DOTALL;
    case 'm':
        return PCRE2_MULTILINE;
    default:
        throw std::invalid_argument(
            fmt::format("unknown flag {:?}; the flags are i, s and m", flag));
    }
}

} // namespace

Regex::Regex(std::string_view pattern, std::string_view flags) {
    uint32_t options = PCRE2_NEVER_UTF;
    for (const char flag : lower_case(flags))
        options |= option_of(flag);
    int error = 0;
    PCRE2_SIZE offset = 0;
    _code = {pcre2_compile(units(pattern), pattern.size(), options, &error, &offset, nullptr),
             pcre2_code_free};
    if (!_code) {
        std::array<PCRE2_UCHAR, 256> message{};
        pcre2_get_error_message(error, message.data(), message.size());
        throw std::invalid_argument(fmt::format("{}, at offset {} of the regex",
                                                reinterpret_cast<char *>(message.data()), offset));
    }
    // If JIT compilation fails, PCRE2 interprets the pattern.
    pcre2_jit_compile(_code.get(), PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD);
    _anchored = (info(_code.get(), PCRE2_INFO_ALLOPTIONS) & PCRE2_ANCHORED) != 0;
}

unsigned Regex::groups() const {
    return info(_code.get(), PCRE2_INFO_CAPTURECOUNT);
}

Matcher::Matcher()
    : _data(pcre2_match_data_create(max_groups + 1, nullptr), pcre2_match_data_free),
      _context(pcre2_match_context_create(nullptr), pcre2_match_context_free) {
    if (!_data || !_context)
        throw std::bad_alloc();
    pcre2_set_match_limit(_context.get(), max_steps);
}

Matcher::Outcome Matcher::search(const Regex &regex, std::string_view subject, uint32_t &from,
                                 bool whole) {
    _subject = subject;
    const int result = pcre2_match(regex._code.get(), units(subject), subject.size(), from,
                                   whole ? 0 : PCRE2_PARTIAL_HARD, _data.get(), _context.get());
    if (result >= 0)
        return Outcome::match;
    if (result == PCRE2_ERROR_PARTIAL) {
        from = pcre2_get_startchar(_data.get());
        return Outcome::undecided;
    }
    if (result != PCRE2_ERROR_NOMATCH)
        return Outcome::too_hard;
    from = subject.size();
    return whole || regex._anchored ? Outcome::never : Outcome::undecided;
}

std::string_view Matcher::group(unsigned number) const {
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(_data.get()) + size_t{2} * number;
    return bounds[0] == PCRE2_UNSET ? "" : _subject.substr(bounds[0], bounds[1] - bounds[0]);
}

} // namespace weir::apps::assets
