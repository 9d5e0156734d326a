#include "detect/rules/scanner.hh"

#include <hs.h>

#include "detect/rules/fast_pattern.hh"
#include "detect/rules/find.hh"

namespace weir::detect::rules {
namespace {

/// Runs of one byte are skipped from this length on. Skipping splits the scan in two, which does
/// not pay for a shorter run.
constexpr size_t long_run = 256;

/// Repeats of one byte.
struct Run {
    size_t begin;
    size_t end;
};

/// Returns the first long run at or after `from`, or else an empty run at the end of `bytes`.
Run next_long_run(Bytes bytes, size_t from) {
    const std::string_view text = bytes.text();
    // Every long run holds one of these blocks whole.
    constexpr size_t block = long_run / 2;
    for (size_t at = from; at + block <= bytes.size; at += block) {
        if (bytes.load<uint64_t>(at) != bytes.load<uint64_t>(at + 1) ||
            text.substr(at, block - 1) != text.substr(at + 1, block - 1))
            continue;
        const Run run{std::max(text.find_last_not_of(text[at], at) + 1, from),
                      std::min(text.find_first_not_of(text[at], at + block), bytes.size)};
        if (run.end - run.begin >= long_run)
            return run;
    }
    return {bytes.size, bytes.size};
}

} // namespace

Scanner::Scanner(const RuleIndex &index) {
    hs_scratch_t *scratch = nullptr;
    for (const std::shared_ptr<hs_database> &database : index.databases().compiled)
        if (hs_alloc_scratch(database.get(), &scratch) != HS_SUCCESS)
            throw std::bad_alloc();
    _scratch.reset(scratch, hs_free_scratch);
}

const std::vector<Scanner::Hit> &Scanner::scan(const std::vector<const LiteralSet *> &sets,
                                               Bytes bytes) {
    _hits.clear();
    if (sets.empty())
        return _hits;
    // The middle of a run can hold no new literal, and is slower to scan than most bytes.
    for (size_t at = 0; at < bytes.size;) {
        const Run run = next_long_run(bytes, at);
        const Bytes part = bytes.first(run.begin + max_literal_size).after(at);
        for (const LiteralSet *literals : sets)
            scan(*literals, part, at);
        at = run.begin == run.end ? bytes.size : run.end - (max_literal_size - 1);
    }
    return _hits;
}

void Scanner::scan(const LiteralSet &literals, Bytes bytes, size_t at) {
    const auto note = [&](const std::vector<LiteralSet::User> &users, size_t end) {
        _hits.push_back({&users, static_cast<uint32_t>(at + end)});
    };
    for (const auto &[byte, users] : literals.single_bytes)
        if (const size_t place = bytes.text().find(static_cast<char>(byte));
            place != std::string_view::npos)
            note(users, place + 1);
    for (const auto &[run, users] : literals.short_runs)
        if (int64_t work = INT64_MAX, place = find(run, bytes, work); place >= 0)
            note(users, place + run.bytes.size());
    for (const auto &[period, repeating] : literals.by_period) {
        repeating.literals.find(bytes, _ends);
        for (size_t literal = 0; literal < _ends.size(); ++literal)
            if (_ends[literal] != 0)
                note(repeating.users[literal], _ends[literal]);
    }
    if (!literals.database)
        return;
    auto on_literal = [&](unsigned literal, size_t end) { note(literals.users[literal], end); };
    const auto forward = [](unsigned literal, unsigned long long, unsigned long long end, unsigned,
                            void *context) {
        (*static_cast<decltype(on_literal) *>(context))(literal, end);
        return 0;
    };
    hs_scan(literals.database, bytes.text().data(), bytes.size, 0, _scratch.get(), forward,
            &on_literal);
}

} // namespace weir::detect::rules
