#include "proto/http/best_fit.hh"

#include <string_view>

namespace weir::proto {
namespace {

/// Consecutive code points, with a `.` for each that has no fit in code page 1252.
struct Run {
    unsigned first;
    std::string_view fits;
};

constexpr Run runs[] = {
    {0x0100, "AaAaAaCcCcCcCcDd.dEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIi..JjKk.LlLlLl."},
    {0x0140, ".LlNnNnNn...OoOoOo..RrRrRrSsSsSs..TtTtTtUuUuUuUuUuUuWwYy.Z.Zz"},
    {0x01CD, "AaIiOoUuUuUuUuUu.Aa....GgGgKkOoOo..j"},
    {0x02B9, "'\".'.......^...'..`._"},
    {0x037E, ";"},
    {0x0589, ":"},
    {0x066A, "%"},
    {0x2000, "       .........--"},
    {0x2032, "'..`"},
    {0x2044, "/"},
    {0x2080, "0123456789"},
    {0x2212, "-../\\*"},
    {0x2223, "|"},
    {0x2236, ":.....~"},
    {0x2329, "<>"},
    {0x3000, " .......<>"},
};

constexpr unsigned full_width_shift = 0xFF01 - '!';

} // namespace

std::optional<uint8_t> best_fit(unsigned code_point) {
    // Snort leaves out the full-width question mark.
    if (const unsigned narrow = code_point - full_width_shift; narrow >= '!' && narrow <= '~')
        return narrow == '?' ? std::nullopt : std::optional<uint8_t>(narrow);
    for (const Run &run : runs)
        if (const unsigned at = code_point - run.first; at < run.fits.size() && run.fits[at] != '.')
            return run.fits[at];
    return std::nullopt;
}

} // namespace weir::proto
