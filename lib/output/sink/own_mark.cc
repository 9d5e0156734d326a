#include "output/sink/own_mark.hh"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <string>

#include <fmt/core.h>

namespace weir::output {
namespace {

constexpr const char *attribute = "user.weir.written";

std::string mark_for(const File &file) {
    struct stat status {};
    fstat(file.get(), &status);
    return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec);
}

} // namespace

void mark_as_own(const File &file) {
    const std::string mark = mark_for(file);
    fsetxattr(file.get(), attribute, mark.data(), mark.size(), 0);
}

bool is_marked_as_own(const File &file) {
    std::array<char, 64> mark;
    const ssize_t size = fgetxattr(file.get(), attribute, mark.data(), mark.size());
    return size > 0 && std::string_view(mark.data(), size) == mark_for(file);
}

} // namespace weir::output
