#include "detect/rules/repeats.hh"

#include <array>

#include "base/ascii.hh"
#include "detect/rules/simd.hh"

namespace weir::detect::rules {
namespace {

/// Runs with fewer repeats than this are common in ordinary text.
constexpr size_t min_repeats = 3;
constexpr size_t block = 2 * simd_width;

constexpr std::array<uint8_t, 256> lower_case_table = [] {
    std::array<uint8_t, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte)
        table[byte] = ascii::to_lower(static_cast<char>(byte));
    return table;
}();

/// A run of so many repeats covers a whole `Word`, however that is aligned.
template <typename Word>
constexpr size_t repeats_that_cover = 2 * sizeof(Word) - 1;

/// Skips ahead. No run of `repeats_that_cover<Word>` repeats starts between `from` and the result.
template <typename Word>
size_t next_likely_run(Bytes bytes, size_t from, size_t period) {
    typedef Word Words __attribute__((vector_size(simd_width))); // NOLINT(modernize-use-using)
    const auto words_of_repeats = [&](size_t at) {
        const SimdBytes changes = bytes.load<SimdBytes>(at) ^ bytes.load<SimdBytes>(at + period);
        const auto words = __builtin_bit_cast(Words, changes & uint8_t{0xFF ^ case_bit});
        return __builtin_bit_cast(SimdMask, words == 0);
    };
    const auto has_repeats = [&](size_t at) {
        return any(words_of_repeats(at) | words_of_repeats(at + simd_width));
    };
    const size_t end = bytes.size - period;
    size_t at = from;
    while (at + block <= end && !has_repeats(at))
        at += block;
    const size_t start = at == from ? at : at - (sizeof(Word) - 1);
    // Test the last bytes, which fill no whole block, with a block that overlaps the previous one.
    return start + block >= end && end >= block && !has_repeats(end - block) ? end : start;
}

/// Returns where the literal's first occurrence in `run` ends, or 0. It compares from the literal's
/// end, so that it can skip past a wrong byte, which no occurrence can span.
size_t first_end(const Literal &literal, Bytes run) {
    const Bytes wanted = ascii::bytes_of(literal.bytes);
    const auto byte = [&](size_t at) {
        return literal.nocase ? lower_case_table[run[at]] : run[at];
    };
    for (size_t start = 0; start + wanted.size <= run.size;) {
        size_t left = wanted.size;
        while (left != 0 && byte(start + left - 1) == wanted[left - 1])
            --left;
        if (left == 0)
            return start + wanted.size;
        const bool is_one_short = left == wanted.size && byte(start + left - 1) == wanted[left - 2];
        start += is_one_short ? 1 : left;
    }
    return 0;
}

} // namespace

size_t Repeats::period_of(std::string_view literal) {
    for (const size_t period : {1, 2})
        if (literal.size() >= period + min_repeats &&
            literal.substr(period) == literal.substr(0, literal.size() - period))
            return period;
    return 0;
}

void Repeats::add(const Literal &literal) {
    _by_unit.emplace(unit_of(ascii::bytes_of(literal.bytes)), _literals.size());
    _literals.push_back(literal);
    _fewest_repeats = std::min(_fewest_repeats, literal.bytes.size() - _period);
}

void Repeats::find(Bytes bytes, std::vector<uint32_t> &ends) const {
    static_assert(min_repeats >= repeats_that_cover<uint16_t>);
    ends.assign(_literals.size(), 0);
    for (size_t at = 0; at + _period < bytes.size;) {
        at = _fewest_repeats >= repeats_that_cover<uint32_t>
                 ? next_likely_run<uint32_t>(bytes, at, _period)
                 : next_likely_run<uint16_t>(bytes, at, _period);
        // Go on to the end of the last run that starts in this block. The count is reset with a
        // mask, so short runs cost no branch.
        const size_t stop = at + block;
        size_t repeats = 0;
        for (; at + _period < bytes.size && (at < stop || repeats != 0); ++at) {
            const bool is_repeat =
                lower_case_table[bytes[at]] == lower_case_table[bytes[at + _period]];
            const size_t kept = repeats & -size_t{is_repeat};
            if (repeats - kept >= _fewest_repeats)
                search_run(bytes, at - repeats, repeats, ends);
            repeats = kept + is_repeat;
        }
        if (repeats >= _fewest_repeats)
            search_run(bytes, at - repeats, repeats, ends);
    }
}

Repeats::Unit Repeats::unit_of(Bytes run) const {
    return std::minmax(lower_case_table[run[0]], lower_case_table[run[_period - 1]]);
}

void Repeats::search_run(Bytes bytes, size_t begin, size_t repeats,
                         std::vector<uint32_t> &ends) const {
    const Bytes run = bytes.after(begin).first(repeats + _period);
    for (auto [entry, last] = _by_unit.equal_range(unit_of(run)); entry != last; ++entry)
        if (uint32_t &end = ends[entry->second]; end == 0)
            if (const size_t within = first_end(_literals[entry->second], run))
                end = begin + within;
}

} // namespace weir::detect::rules
