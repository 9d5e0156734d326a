#include "match/pattern_set.hh"

#include <fmt/format.h>
#include <hs.h>

#include <map>
#include <stdexcept>

namespace weir {
namespace {

/// Whether a regex has a `|` outside every group.
bool has_alternatives(std::string_view regex) {
    int depth = 0;
    bool in_class = false;
    for (size_t at = 0; at < regex.size(); ++at) {
        const char c = regex[at];
        if (c == '\\')
            ++at;
        else if (c == '[' || c == ']')
            in_class = c == '[';
        else if (!in_class && (c == '(' || c == ')'))
            depth += c == '(' ? 1 : -1;
        else if (!in_class && c == '|' && depth == 0)
            return true;
    }
    return false;
}

/// Whether every match begins at the start of the stream. It errs towards "no".
bool is_anchored(const Pattern &pattern) {
    std::string_view regex = pattern.regex;
    if (regex.substr(0, 4) == "(?i)" || regex.substr(0, 4) == "(?s)")
        regex.remove_prefix(4);
    const bool caret = regex.substr(0, 1) == "^" && !(pattern.flags & HS_FLAG_MULTILINE);
    return (caret || regex.substr(0, 2) == "\\A") && !has_alternatives(regex);
}

} // namespace

PatternSet::PatternSet(const std::vector<Pattern> &patterns, const std::string &file_name) {
    if (hs_valid_platform() != HS_SUCCESS)
        throw std::runtime_error("Hyperscan does not run on this processor");

    std::vector<const char *> regexes;
    std::vector<unsigned> flags;
    std::vector<unsigned> numbers;
    for (const Pattern &pattern : patterns) {
        regexes.push_back(pattern.regex.c_str());
        flags.push_back(pattern.flags);
        numbers.push_back(numbers.size());
        Signature signature;
        signature.id = pattern.id;
        signature.message = pattern.text;
        _entries.push_back({std::move(signature), pattern.min_offset.value_or(0),
                            pattern.max_offset.value_or(UINT64_MAX), is_anchored(pattern)});
    }

    hs_database_t *database = nullptr;
    hs_compile_error_t *error = nullptr;
    if (hs_compile_multi(regexes.data(), flags.data(), numbers.data(), regexes.size(),
                         HS_MODE_STREAM, nullptr, &database, &error) != HS_SUCCESS) {
        const std::string message =
            error->expression < 0 ? fmt::format("{}: {}", file_name, error->message)
                                  : fmt::format("{}:{}: {}", file_name,
                                                patterns[error->expression].line, error->message);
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

Succession::Succession(const PatternSet &old_set, const std::vector<Pattern> &new_set)
    : inherited(new_set.size()) {
    std::multimap<std::pair<uint32_t, std::string_view>, uint32_t> unclaimed;
    for (const Pattern &pattern : new_set)
        unclaimed.emplace(std::pair<uint32_t, std::string_view>(pattern.id, pattern.text),
                          unclaimed.size());
    for (const PatternSet::Entry &entry : old_set.entries()) {
        const auto twin = unclaimed.extract({entry.signature.id, entry.signature.message});
        new_number.push_back(twin ? twin.mapped() : removed);
        if (twin)
            inherited[twin.mapped()] = true;
        else
            ++dropped;
    }
    added = unclaimed.size();
}

} // namespace weir
