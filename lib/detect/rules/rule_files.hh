// Finds the files that a name stands for, and unpacks those that are compressed or archives.
#pragma once

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace weir::detect::rules {

using Paths = std::vector<std::filesystem::path>;

/// What is read of a folder or an archive.
struct Selection {
    /// Every `classification.config`, and then every `*.rules` in the order of their names.
    Paths wanted;
    /// What a user might expect to be read too: each `*.conf`, and links inside an archive.
    Paths left_out;
};

struct Unpacked {
    /// A plain or compressed file has one text, under its own path. An archive's members are named
    /// as if it were a folder.
    std::map<std::filesystem::path, std::string> texts;
    Selection selection;
};

/// The most entries that a folder or an archive may have, counted at all depths.
constexpr size_t max_entries = 100'000;
/// What an archive may unpack to, and how much of that may be rules.
constexpr uint64_t max_unpacked_size = uint64_t{2} << 30;
constexpr uint64_t max_unpacked_text = 256 << 20;

bool is_rule_file(const std::filesystem::path &path);
/// Whether `name` exists, or is a glob with a match.
bool names_something(const std::filesystem::path &name);
/// Whether reading `name` would take in a file that was made at `path`: as the match of a glob, as
/// part of a folder, or as the `classification.config` beside a rule file.
bool would_read(const std::filesystem::path &name, const std::filesystem::path &path);

/// What the functions below throw, with the path and the reason.
struct UnreadableFile : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The name itself or, if nothing has that very name, the matches of the glob that it is.
Paths expand_glob(const std::filesystem::path &name);
Selection list_folder(const std::filesystem::path &folder);
Unpacked unpack(const std::filesystem::path &file);

} // namespace weir::detect::rules
