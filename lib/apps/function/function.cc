#include "apps/function/function.hh"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text_file.hh"

namespace weir::apps {
namespace {

namespace fs = std::filesystem;

/// A file's number and its function's name.
using Place = std::pair<uint64_t, std::string>;

Place place_of(const fs::path &file) {
    std::string name = file.stem();
    const size_t dash = name.find('-');
    const auto number = number_in<uint64_t>(std::string_view(name).substr(0, dash));
    if (number && dash != std::string::npos)
        name.erase(0, dash + 1);
    // The name becomes the prefix of the function's field names.
    constexpr const char *letters = "abcdefghijklmnopqrstuvwxyz0123456789_";
    if (name.empty() || lower_case(name).find_first_not_of(letters) != std::string::npos)
        throw std::runtime_error(
            fmt::format("{:?}: expected NAME.so or NUMBER-NAME.so, with a NAME of letters, digits "
                        "and underscores",
                        file.string()));
    return {number.value_or(UINT64_MAX), name};
}

std::multimap<Place, std::string> files_in(const std::string &folder) {
    std::multimap<Place, std::string> files;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        const fs::path &file = entry->path();
        if (lower_case(file.extension().string()) == ".so" && file.filename().string()[0] != '.')
            files.emplace(place_of(file), file);
    }
    if (error)
        throw std::system_error(error, folder);
    if (files.size() > max_functions)
        throw std::runtime_error(fmt::format("{}: more than {} functions", folder, max_functions));
    return files;
}

/// Returns 0, without reading it, for anything but a regular file. `Module` will refuse that.
uint64_t digest_of(const std::string &path) {
    std::error_code missing;
    if (!fs::is_regular_file(path, missing))
        return 0;
    const std::string bytes = read_text_file(path);
    return XXH3_64bits(bytes.data(), bytes.size());
}

FunctionType type_in(const Module &module, const std::string &path) {
    const auto *type = module.find<const FunctionType>("weir_function");
    if (!type)
        throw std::runtime_error(path + ": not a function: it has no WEIR_FUNCTION");
    return *type;
}

} // namespace

Function::Function(std::string name, const std::string &path, uint64_t digest)
    : name(std::move(name)), path(path), digest(digest), module(path), type(type_in(module, path)) {
}

std::shared_ptr<const Function> named(const Functions &functions, const std::string &name) {
    const auto found = std::find_if(functions.begin(), functions.end(),
                                    [&](const auto &function) { return function->name == name; });
    return found == functions.end() ? nullptr : *found;
}

Functions load_functions(const std::string &folder, const Functions &known) {
    Functions functions;
    for (const auto &[place, path] : files_in(folder)) {
        const std::string &name = place.second;
        if (named(functions, name))
            throw std::runtime_error(fmt::format("{}: an earlier file is '{}' too", path, name));
        const uint64_t digest = digest_of(path);
        auto function = named(known, name);
        if (!function || function->digest != digest)
            function = std::make_shared<const Function>(name, path, digest);
        functions.push_back(std::move(function));
    }
    return functions;
}

} // namespace weir::apps
