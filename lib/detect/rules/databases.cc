#include "detect/rules/databases.hh"

#include <fmt/core.h>
#include <hs.h>

#include <cstdlib>
#include <deque>
#include <numeric>
#include <optional>
#include <stdexcept>

#include "base/hex.hh"
#include "detect/rules/cache_file.hh"

namespace weir::detect::rules {
namespace {

/// Fewer literals than this are not cached, since compiling them is as quick as reading a file.
constexpr size_t least_cached_literals = 500;

using Database = std::shared_ptr<hs_database>;

/// Hyperscan has an interface for plain literals too. But from 5.4.1 on, and in Vectorscan, that takes
/// a literal whose first byte is NUL for an empty one, and refuses it.
std::string regex_for(std::string_view bytes) {
    std::string regex;
    for (const unsigned char byte : bytes)
        regex.append("\\x").append(hex_digits(byte).data(), 2);
    return regex;
}

Database compile(const std::vector<Literal> &literals) {
    std::deque<std::string> regexes;
    std::vector<const char *> texts;
    std::vector<unsigned> flags;
    for (const Literal &literal : literals) {
        texts.push_back(regexes.emplace_back(regex_for(literal.bytes)).c_str());
        flags.push_back(HS_FLAG_SINGLEMATCH | (literal.nocase ? HS_FLAG_CASELESS : 0));
    }
    std::vector<unsigned> numbers(literals.size());
    std::iota(numbers.begin(), numbers.end(), 0);

    hs_database_t *database = nullptr;
    hs_compile_error_t *error = nullptr;
    if (hs_compile_multi(texts.data(), flags.data(), numbers.data(), texts.size(), HS_MODE_BLOCK,
                         nullptr, &database, &error) != HS_SUCCESS) {
        const std::string message = fmt::format("Hyperscan: {}", error->message);
        hs_free_compile_error(error);
        throw std::runtime_error(message);
    }
    return {database, hs_free_database};
}

/// The cache key, which holds everything that the compiled databases depend on.
std::string key_of(const std::vector<std::vector<Literal>> &lists) {
    hs_platform_info_t platform{};
    hs_populate_platform(&platform);
    std::string key = fmt::format("regexes, block, single match; {}; {} {}", hs_version(),
                                  platform.tune, platform.cpu_features);
    for (const std::vector<Literal> &literals : lists) {
        key += '\n';
        for (const Literal &literal : literals) {
            key += literal.nocase ? 'i' : 'c';
            key += static_cast<char>(literal.bytes.size());
            key += literal.bytes;
        }
    }
    return key;
}

std::string serialize(const std::vector<Database> &databases) {
    std::string all;
    for (const Database &database : databases) {
        char *bytes = nullptr;
        size_t size = 0;
        if (hs_serialize_database(database.get(), &bytes, &size) != HS_SUCCESS)
            throw std::bad_alloc();
        const std::unique_ptr<char, void (*)(void *)> owner(bytes, std::free);
        all.append(reinterpret_cast<const char *>(&size), sizeof size).append(bytes, size);
    }
    return all;
}

/// Returns the databases up to the first one that cannot be loaded.
std::vector<Database> deserialize(std::string_view all) {
    std::vector<Database> databases;
    for (size_t size = 0; all.size() > sizeof size; all.remove_prefix(size)) {
        all.copy(reinterpret_cast<char *>(&size), sizeof size);
        all.remove_prefix(sizeof size);
        hs_database_t *database = nullptr;
        if (size > all.size() || hs_deserialize_database(all.data(), size, &database) != HS_SUCCESS)
            break;
        databases.emplace_back(database, hs_free_database);
    }
    return databases;
}

} // namespace

std::string usual_cache_folder() {
    if (const char *base = std::getenv("XDG_CACHE_HOME"); base && base[0] == '/')
        return fmt::format("{}/weir", base);
    const char *home = std::getenv("HOME");
    return home && home[0] == '/' ? fmt::format("{}/.cache/weir", home) : "";
}

Databases compile_literals(const std::vector<std::vector<Literal>> &lists,
                           const std::string &cache_folder) {
    if (hs_valid_platform() != HS_SUCCESS)
        throw std::runtime_error("Hyperscan does not run on this processor");
    size_t count = 0;
    for (const std::vector<Literal> &literals : lists)
        count += literals.size();

    Databases result;
    std::optional<CacheFile> file;
    const auto try_cache = [&](auto &&use) {
        try {
            use();
        } catch (const std::runtime_error &error) {
            result.warning = fmt::format("compiled rules are not cached: {}", error.what());
        }
    };
    if (!cache_folder.empty() && count >= least_cached_literals)
        try_cache([&] {
            result.compiled = deserialize(file.emplace(cache_folder, key_of(lists)).read());
        });
    result.from_cache = file && result.compiled.size() == lists.size();
    if (result.from_cache)
        return result;

    result.compiled.clear();
    for (const std::vector<Literal> &literals : lists)
        result.compiled.push_back(compile(literals));
    if (file)
        try_cache([&] { file->write(serialize(result.compiled)); });
    return result;
}

} // namespace weir::detect::rules
