#include "detect/patterns/pattern_set.hh"

#include <fmt/format.h>
#include <hs.h>

#include <climits>
#include <cstdlib>
#include <deque>
#include <map>
#include <stdexcept>

#include "detect/patterns/regex_syntax.hh"

namespace weir::detect {
namespace {

/// The size of the longest match, or `UINT_MAX`. Empty if the regex is invalid or cannot match.
std::optional<unsigned> max_width(const std::string &regex, unsigned flags) {
    hs_expr_info_t *info = nullptr;
    hs_compile_error_t *error = nullptr;
    if (hs_expression_info(regex.c_str(), flags, &info, &error) != HS_SUCCESS) {
        hs_free_compile_error(error);
        return std::nullopt;
    }
    const unsigned width = info->max_width;
    std::free(info);
    return width;
}

uint64_t reach_of(const Pattern &pattern) {
    // `\b` looks at one byte on each side of a match, and `$` at a final newline.
    constexpr uint64_t context = 2;
    const unsigned width = max_width(pattern.regex, pattern.flags).value_or(UINT_MAX);
    return width == UINT_MAX || (pattern.flags & HS_FLAG_SINGLEMATCH) ? UINT64_MAX
                                                                      : width + context;
}

} // namespace

PatternSet::PatternSet(const std::vector<Pattern> &patterns, const std::string &file_name) {
    if (hs_valid_platform() != HS_SUCCESS)
        throw std::runtime_error("Hyperscan does not run on this processor");

    // Pattern number n gets the Hyperscan expression ID 2n, and its midstream form gets 2n + 1.
    std::vector<const char *> regexes;
    std::vector<unsigned> flags;
    std::vector<unsigned> expressions;
    std::deque<std::string> midstream_forms;
    for (const Pattern &pattern : patterns) {
        const auto add = [&](const std::string &regex, bool is_midstream_form) {
            regexes.push_back(regex.c_str());
            flags.push_back(pattern.flags);
            expressions.push_back(2 * _entries.size() + is_midstream_form);
        };
        add(pattern.regex, false);
        const std::optional<std::string> midstream =
            midstream_form(pattern.regex, pattern.flags & HS_FLAG_MULTILINE);
        if (midstream && max_width(*midstream, pattern.flags))
            add(midstream_forms.emplace_back(*midstream), true);

        Signature signature;
        signature.id = pattern.id;
        signature.message = pattern.text;
        _entries.push_back({std::move(signature), pattern.min_offset.value_or(0),
                            pattern.max_offset.value_or(UINT64_MAX), midstream.has_value(),
                            (pattern.flags & HS_FLAG_SINGLEMATCH) != 0});
    }

    hs_database_t *database = nullptr;
    hs_compile_error_t *error = nullptr;
    if (hs_compile_multi(regexes.data(), flags.data(), expressions.data(), regexes.size(),
                         HS_MODE_STREAM, nullptr, &database, &error) != HS_SUCCESS) {
        const std::string message =
            error->expression < 0
                ? fmt::format("{}: {}", file_name, error->message)
                : fmt::format("{}:{}: {}", file_name,
                              patterns[expressions[error->expression] / 2].line, error->message);
        hs_free_compile_error(error);
        throw std::runtime_error(message);
    }
    _database.reset(database, hs_free_database);
}

size_t PatternSet::stream_size() const {
    size_t size = 0;
    hs_stream_size(database(), &size);
    return size;
}

PatternMapping::PatternMapping(const PatternSet &old_set, const std::vector<Pattern> &new_set)
    : reach(new_set.size()) {
    std::multimap<std::pair<uint32_t, std::string_view>, uint32_t> unclaimed;
    for (const Pattern &pattern : new_set)
        unclaimed.emplace(std::pair<uint32_t, std::string_view>(pattern.id, pattern.text),
                          unclaimed.size());
    for (const PatternSet::Entry &entry : old_set.entries()) {
        const auto twin = unclaimed.extract({entry.signature.id, entry.signature.message});
        new_number.push_back(twin ? twin.mapped() : removed);
        if (twin)
            reach[twin.mapped()] = reach_of(new_set[twin.mapped()]);
        else
            ++dropped;
    }
    added = unclaimed.size();
}

} // namespace weir::detect
