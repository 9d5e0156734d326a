#include "rules/repeats.hh"

#include "protocol/ascii.hh"
#include "rules/lanes.hh"

namespace weir::rules {
namespace {

/// Pairs that repeat less are too common to sift by their last byte alone.
constexpr size_t least_size_of_pairs = 6;

constexpr std::array<uint8_t, 256> lower_case = [] {
    std::array<uint8_t, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte)
        table[byte] = ascii::to_lower(static_cast<char>(byte));
    return table;
}();

constexpr size_t block = 2 * lanes;

/// Passes over blocks in which no aligned `Word` is all echoes. Twice its size in echoes, less one,
/// always fill such a word.
template <typename Word>
size_t next_echoes(Bytes bytes, size_t from, size_t period) {
    typedef Word Words __attribute__((vector_size(lanes))); // NOLINT(modernize-use-using)
    const auto words_of_echoes = [&](size_t at) {
        const Lanes changes =
            (bytes.load<Lanes>(at) ^ bytes.load<Lanes>(at + period)) & uint8_t{0xFF ^ case_bit};
        return __builtin_bit_cast(Truths, __builtin_bit_cast(Words, changes) == 0);
    };
    const auto has_echoes = [&](size_t at) {
        return any(words_of_echoes(at) | words_of_echoes(at + lanes));
    };
    const size_t end = bytes.size - period;
    size_t at = from;
    while (at + block <= end && !has_echoes(at))
        at += block;
    const size_t start = at == from ? at : at - (sizeof(Word) - 1);
    return start + block >= end && end >= block && !has_echoes(end - block) ? end : start;
}

} // namespace

size_t Repeats::period_of(std::string_view literal) {
    const auto has = [&](size_t period) {
        return ascii::starts_with(literal, literal.substr(period));
    };
    if (literal.size() > 1 && has(1))
        return 1;
    return literal.size() >= least_size_of_pairs && has(2) ? 2 : 0;
}

uint32_t Repeats::add(std::string_view literal) {
    const uint8_t last = lower_case[static_cast<uint8_t>(literal.back())];
    const auto echoes = static_cast<uint8_t>(literal.size() - _period);
    const uint32_t number = _numbers.try_emplace({last, echoes}, _numbers.size()).first->second;
    _fewest_by_byte[last] = _numbers.lower_bound({last, 0})->first.second;
    _fewest = std::min(_fewest, echoes);
    return number;
}

/// No literal starts between `at` and the result.
size_t Repeats::next_likely_run(Bytes bytes, size_t at) const {
    return _fewest >= 7   ? next_echoes<uint32_t>(bytes, at, _period)
           : _fewest >= 3 ? next_echoes<uint16_t>(bytes, at, _period)
                          : next_echoes<uint8_t>(bytes, at, _period);
}

void Repeats::find(Bytes bytes, std::vector<Hit> &hits) const {
    hits.clear();
    std::array<uint8_t, 256> sought = _fewest_by_byte;
    for (size_t at = 0; at + _period < bytes.size;) {
        at = next_likely_run(bytes, at);
        // To the end of the last run that starts in this block. A branch for each run would be
        // mispredicted.
        const size_t stop = at + block;
        for (size_t echoes = 0; at + _period < bytes.size && (at < stop || echoes != 0); ++at) {
            const uint8_t byte = lower_case[bytes[at + _period]];
            echoes = (echoes + 1) & -size_t{byte == lower_case[bytes[at]]};
            while (sought[byte] - size_t{1} < echoes) {
                auto literal = _numbers.find({byte, sought[byte]});
                hits.push_back({literal->second, static_cast<uint32_t>(at + _period + 1)});
                const bool has_longer = ++literal != _numbers.end() && literal->first.first == byte;
                sought[byte] = has_longer ? literal->first.second : 0;
            }
        }
    }
}

} // namespace weir::rules
