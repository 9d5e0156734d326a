#include "rules/scanner.hh"

#include <hs.h>

namespace weir::rules {

Scanner::Scanner(const RuleIndex &index) {
    hs_scratch_t *scratch = nullptr;
    for (const std::shared_ptr<hs_database> &database : index.databases().compiled)
        if (hs_alloc_scratch(database.get(), &scratch) != HS_SUCCESS)
            throw std::bad_alloc();
    _scratch.reset(scratch, hs_free_scratch);
}

const std::vector<Scanner::Hit> &Scanner::scan(const RuleGroup &group, Buffer buffer, Bytes bytes) {
    const auto note = [](unsigned literal, unsigned long long, unsigned long long end, unsigned,
                         void *context) {
        Scanner &self = *static_cast<Scanner *>(context);
        self._hits.push_back({&self._literals->users[literal], static_cast<uint32_t>(end)});
        return 0;
    };
    _hits.clear();
    if (bytes.empty())
        return _hits;
    for (const LiteralSet *literals : group.in(buffer)) {
        for (const auto &[byte, users] : literals->single_bytes)
            if (const size_t at = bytes.text().find(static_cast<char>(byte));
                at != std::string_view::npos)
                _hits.push_back({&users, static_cast<uint32_t>(at + 1)});
        _literals = literals;
        if (literals->database)
            hs_scan(literals->database, bytes.text().data(), bytes.size, 0, _scratch.get(), note,
                    this);
    }
    return _hits;
}

} // namespace weir::rules
