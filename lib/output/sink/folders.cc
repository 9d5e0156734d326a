#include "output/sink/folders.hh"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "output/sink/fault.hh"
#include "output/sink/output_file.hh"

namespace weir::output {

void check_folder_is_writable(const std::string &path) {
    std::error_code ignored;
    std::filesystem::path nearest = resolved_path(path);
    const bool exists = std::filesystem::is_directory(nearest, ignored);
    while (!std::filesystem::exists(nearest, ignored) && nearest.has_relative_path())
        nearest = nearest.parent_path();
    if (path.empty() || faccessat(AT_FDCWD, (nearest / ".").c_str(), W_OK | X_OK, AT_EACCESS) != 0)
        throw file_error(exists ? "write to" : "create directory", path);
}

File open_private_folder(const std::string &path) {
    std::filesystem::path folder;
    std::error_code ignored;
    for (const std::filesystem::path &part : std::filesystem::path(path))
        if (mkdir((folder /= part).c_str(), private_folder_mode) != 0 &&
            !std::filesystem::is_directory(folder, ignored))
            throw file_error("create directory", path);
    File opened(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!opened)
        throw file_error("write to", path);
    return opened;
}

} // namespace weir::output
