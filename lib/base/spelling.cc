#include "base/spelling.hh"

#include <algorithm>
#include <cctype>

namespace weir::base {
namespace {

constexpr size_t max_misspelt = 64;

/// Insertions, deletions, replacements and swaps of neighbours each cost 1.
size_t edit_distance(std::string_view a, std::string_view b) {
    const auto same = [&](size_t i, size_t j) {
        return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
               std::tolower(static_cast<unsigned char>(b[j - 1]));
    };
    size_t cost[max_misspelt + 1][max_misspelt + 1];
    for (size_t i = 0; i <= a.size(); ++i)
        for (size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = std::min(
                {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a.size()][b.size()];
}

} // namespace

std::string_view nearest(std::string_view name, const std::vector<std::string_view> &candidates) {
    std::string_view best;
    size_t to_beat = std::min(std::max<size_t>(1, name.size() / 3) + 1, name.size());
    for (const std::string_view candidate : candidates) {
        const size_t shorter = std::min(name.size(), candidate.size());
        const size_t longer = std::max(name.size(), candidate.size());
        if (longer > max_misspelt || longer - shorter >= to_beat)
            continue;
        if (const size_t distance = edit_distance(name, candidate); distance < to_beat) {
            best = candidate;
            to_beat = distance;
        }
    }
    return best;
}

std::string suggestion(std::string_view name, const std::vector<std::string_view> &candidates) {
    const std::string_view best = nearest(name, candidates);
    return best.empty() ? "" : "; did you mean '" + std::string(best) + "'?";
}

} // namespace weir::base
