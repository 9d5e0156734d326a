#include "detect/rules/fast_pattern.hh"

#include <climits>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

/// How many of a literal's last bytes Hyperscan uses in its first filtering stage.
constexpr size_t tail_size = 8;
constexpr size_t most_tries = 256;

/// How often each sequence of `tail_size` bytes occurs in the contents. Sequences with the same hash
/// share a count, which at worst makes another part of a content its fast pattern.
class TailCounts {
  public:
    /// It has room for about this many sequences.
    explicit TailCounts(size_t expected) : _counts(4 * expected + 1) {}

    void add(std::string_view tail) { ++_counts[place_of(tail)]; }
    int of(std::string_view tail) const {
        return tail.size() == tail_size ? _counts[place_of(tail)] : 0;
    }

  private:
    size_t place_of(std::string_view tail) const {
        const uint64_t hash = ascii::bytes_of(tail).load<uint64_t>(0) * 0x9E3779B97F4A7C15;
        return (hash >> 32) * _counts.size() >> 32;
    }

    std::vector<int> _counts;
};

/// How rare some bytes are likely to be. Repeats and padding add little, and letters less than
/// other bytes.
int rarity(std::string_view bytes) {
    std::bitset<256> seen;
    int sum = 0;
    for (const unsigned char byte : bytes) {
        sum += seen[byte] || byte == 0 || byte == ' '            ? 1
               : ascii::is_lower(static_cast<char>(byte | 0x20)) ? 3
                                                                 : 4;
        seen[byte] = true;
    }
    return sum;
}

bool is_eligible(const Step &step) {
    const Content *content = step.content();
    if (!content || step.negated || step.buffer == Buffer::base64)
        return false;
    // A short content at a fixed offset is quicker to check in place than to scan for all over a
    // stream.
    return content->bytes.size() >= 4 || is_field(step.buffer) || !content->span || step.relative;
}

std::string_view bytes_of(const std::vector<Step> &steps, const FastPattern &fast) {
    return std::string_view(steps[fast.step].content()->bytes).substr(fast.offset, fast.size);
}

FastPattern rarest_part(const std::vector<Step> &steps, const FastPattern &whole,
                        const TailCounts *counts = nullptr) {
    FastPattern part{whole.step, whole.offset, std::min(whole.size, max_literal_size)};
    FastPattern best = part;
    int highest = INT_MIN;
    for (size_t tries = std::min(whole.size - part.size + 1, most_tries); tries != 0; --tries) {
        const std::string_view bytes = bytes_of(steps, part);
        const std::string_view tail =
            bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
        const int score = rarity(bytes) + rarity(tail) - (counts ? counts->of(tail) : 0);
        if (score >= highest)
            std::tie(best, highest) = std::tie(part, score);
        ++part.offset;
    }
    return best;
}

} // namespace

std::optional<FastPattern> choose_fast_pattern(const std::vector<Step> &steps,
                                               std::optional<FastPattern> asked) {
    // A short literal in a buffer with few values, such as `GET`, would be found all the time.
    if (asked && is_eligible(steps[asked->step]) &&
        (steps[asked->step].selectivity != 0 || asked->size >= tail_size))
        return rarest_part(steps, *asked);

    std::optional<FastPattern> best;
    int highest = 0;
    for (size_t at = 0; at < steps.size(); ++at) {
        if (!is_eligible(steps[at]))
            continue;
        const FastPattern part = rarest_part(steps, {at, 0, steps[at].content()->bytes.size()});
        const int score = rarity(bytes_of(steps, part)) << steps[at].selectivity;
        if (score > highest)
            std::tie(best, highest) = std::tie(part, score);
    }
    return best;
}

void spread_fast_patterns(std::vector<Rule> &rules) {
    std::vector<std::pair<Rule *, FastPattern>> movable;
    size_t tails = 0;
    for (Rule &rule : rules) {
        if (!rule.fast || rule.fast->size < max_literal_size)
            continue;
        const size_t size = rule.steps[rule.fast->step].content()->bytes.size();
        movable.push_back({&rule, {rule.fast->step, 0, size}});
        tails += std::min(size, most_tries);
    }
    TailCounts counts(tails);
    for (const auto &[rule, whole] : movable) {
        const std::string_view bytes = bytes_of(rule->steps, whole).substr(0, most_tries);
        for (size_t at = 0; at + tail_size <= bytes.size(); ++at)
            counts.add(bytes.substr(at, tail_size));
    }
    for (const auto &[rule, whole] : movable)
        rule->fast = rarest_part(rule->steps, whole, &counts);
}

} // namespace weir::detect::rules
