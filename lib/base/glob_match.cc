#include "base/glob_match.hh"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <filesystem>

namespace weir::base {
namespace {

/// Matches a name without a slash as `glob` would. `fnmatch` writes {a,b} as @(a|b).
bool matches(const std::string &pattern, const std::string &name) {
    std::string extended;
    int depth = 0;
    for (const char letter : pattern) {
        if (letter == '{') {
            ++depth;
            extended += "@(";
        } else if (depth > 0 && letter == '}') {
            --depth;
            extended += ')';
        } else {
            extended += depth > 0 && letter == ',' ? '|' : letter;
        }
    }
    return fnmatch(extended.c_str(), name.c_str(), FNM_EXTMATCH | FNM_PERIOD) == 0;
}

} // namespace

std::vector<std::string> glob_matches(const std::string &pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found) == 0)
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

bool glob_would_match(const std::string &pattern, const std::string &path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    fs::path made = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    while (made.has_relative_path() && !fs::exists(made.parent_path(), ignored))
        made = made.parent_path();

    const fs::path parts = pattern;
    if (!matches(parts.filename(), made.filename()))
        return false;
    const std::string parent = parts.has_parent_path() ? parts.parent_path() : ".";
    std::vector<std::string> folders = glob_matches(parent);
    folders.push_back(parent);
    return std::any_of(folders.begin(), folders.end(), [&](const std::string &folder) {
        return fs::equivalent(folder, made.parent_path(), ignored);
    });
}

} // namespace weir::base
