#include "output/sink/renaming.hh"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "output/sink/output_file.hh"

namespace weir::output {

void check_renaming(const std::string &path) {
    const std::string resolved = resolved_path(path);
    const std::string parent = std::filesystem::path(resolved).parent_path();
    check_folder(parent, path);

    struct statx file {};
    struct statx folder {};
    if (statx(AT_FDCWD, resolved.c_str(), 0, STATX_UID, &file) != 0 ||
        statx(AT_FDCWD, parent.c_str(), 0, STATX_UID | STATX_MODE, &folder) != 0)
        return;
    if ((file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0)
        throw std::runtime_error(
            path + " is a mount point, so it cannot be replaced; mount its folder instead");
    if (((file.stx_attributes | folder.stx_attributes) & STATX_ATTR_APPEND) != 0)
        throw std::runtime_error(path + " or its folder is append-only, so it cannot be replaced");
    if (const uid_t user = geteuid(); (folder.stx_mode & S_ISVTX) != 0 && user != 0 &&
                                      user != file.stx_uid && user != folder.stx_uid)
        throw std::runtime_error(
            path + " is another user's file in a shared folder, so it cannot be replaced");
}

} // namespace weir::output
