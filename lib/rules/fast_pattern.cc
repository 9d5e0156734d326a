#include "rules/fast_pattern.hh"

namespace weir::rules {
namespace {

/// How rare some bytes are likely to be. Repeats and padding add little, and letters less than
/// other bytes.
unsigned rarity(std::string_view bytes) {
    std::bitset<256> seen;
    unsigned sum = 0;
    for (const unsigned char byte : bytes) {
        sum += seen[byte] || byte == 0 || byte == ' ' ? 1 : std::isalpha(byte) ? 3 : 4;
        seen[byte] = true;
    }
    return sum;
}

bool is_eligible(const Step &step) {
    const Content *content = step.content();
    if (!content || step.negated || step.buffer == Buffer::base64 || step.buffer >= Buffer::method)
        return false;
    // A few bytes at a fixed place are quicker to look at there than to search for everywhere.
    return content->bytes.size() >= 4 || !content->span || step.relative;
}

std::string_view bytes_of(const std::vector<Step> &steps, const FastPattern &fast) {
    return std::string_view(steps[fast.step].content()->bytes).substr(fast.offset, fast.size);
}

FastPattern rarest_part(const std::vector<Step> &steps, const FastPattern &whole) {
    constexpr size_t most_tries = 256;
    FastPattern part{whole.step, whole.offset, std::min(whole.size, max_literal_size)};
    FastPattern best = part;
    unsigned highest = 0;
    // Hyperscan sifts by a literal's last bytes, so those count twice.
    for (size_t tries = std::min(whole.size - part.size + 1, most_tries); tries != 0; --tries) {
        const std::string_view bytes = bytes_of(steps, part);
        const unsigned score =
            rarity(bytes) + rarity(bytes.substr(bytes.size() - std::min<size_t>(bytes.size(), 8)));
        if (score >= highest)
            std::tie(best, highest) = std::tie(part, score);
        ++part.offset;
    }
    return best;
}

} // namespace

std::optional<FastPattern> choose_fast_pattern(const std::vector<Step> &steps,
                                               std::optional<FastPattern> asked) {
    if (asked && is_eligible(steps[asked->step]))
        return rarest_part(steps, *asked);

    std::optional<FastPattern> best;
    unsigned highest = 0;
    for (size_t at = 0; at < steps.size(); ++at) {
        if (!is_eligible(steps[at]))
            continue;
        const FastPattern part = rarest_part(steps, {at, 0, steps[at].content()->bytes.size()});
        // A URI is short and seldom the same, while header names are in every message.
        const Buffer buffer = steps[at].buffer;
        const unsigned score = rarity(bytes_of(steps, part)) * (buffer == Buffer::uri ? 2 : 1);
        if (score > highest)
            std::tie(best, highest) = std::tie(part, score);
    }
    return best;
}

} // namespace weir::rules
