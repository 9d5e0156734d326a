#include "io/snort/config_mirror.hh"

#include <fstream>

namespace weir::io::snort {
namespace {

namespace fs = std::filesystem;

/// Makes the folder that stands for `folder`, and those for `parents` folders above it.
fs::path mirror_folder(const fs::path &folder, unsigned parents, const fs::path &root) {
    const bool is_top = parents == 0 || !folder.has_relative_path();
    fs::path mirror =
        is_top ? root : mirror_folder(folder.parent_path(), parents - 1, root) / folder.filename();
    if (fs::is_symlink(mirror))
        fs::remove(mirror);
    fs::create_directories(mirror);
    // A link may exist already, and a folder that cannot be listed has nothing that Snort needs.
    std::error_code ignored;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
        fs::create_symlink(entry.path(), mirror / entry.path().filename(), ignored);
    return mirror;
}

} // namespace

fs::path extend_config(const fs::path &config, std::string_view lines, const fs::path &root) {
    constexpr unsigned parents = 3; // for names such as ../../rules
    const fs::path folder = fs::canonical(fs::absolute(config).parent_path());
    const fs::path mirror = mirror_folder(folder, parents, root);
    fs::path extended = mirror / ".weir.conf";
    if (fs::exists(extended)) // another Snort may be reading it
        return extended;
    std::ofstream file(extended);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << "include " << config.filename().string() << '\n' << lines << std::flush;
    return extended;
}

} // namespace weir::io::snort
