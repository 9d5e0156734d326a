// Compiles lists of literals for Hyperscan, or finds them compiled from an earlier start.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct hs_database;

namespace weir::detect::rules {

struct Literal {
    std::string_view bytes;
    bool nocase;
};

struct Databases {
    /// One block-mode database for each list. A scan reports each literal at most once, by its
    /// index in the list.
    std::vector<std::shared_ptr<hs_database>> compiled;
    bool from_cache = false;
    std::string warning; ///< why the cache was not used, if it should have been
};

/// `$XDG_CACHE_HOME/weir` or `~/.cache/weir`; empty if there is no home.
std::string usual_cache_folder();

/// An empty `cache_folder` turns the cache off. Throws `std::runtime_error`.
Databases compile_literals(const std::vector<std::vector<Literal>> &lists,
                           const std::string &cache_folder);

} // namespace weir::detect::rules
