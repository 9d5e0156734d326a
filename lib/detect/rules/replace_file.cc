#include "detect/rules/replace_file.hh"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "base/file.hh"

namespace weir::detect::rules {

void replace_file(const std::filesystem::path &path,
                  std::initializer_list<std::string_view> parts) {
    const std::string ending = path.extension();
    std::string partial = std::filesystem::path(path).replace_filename("XXXXXX" + ending);
    const File file(mkostemps(partial.data(), static_cast<int>(ending.size()), O_CLOEXEC));
    const auto put = [&](std::string_view part) {
        for (ssize_t size = 0; !part.empty(); part.remove_prefix(size))
            if (size = ::write(file.get(), part.data(), part.size()); size <= 0)
                return false;
        return true;
    };
    if (!file || !std::all_of(parts.begin(), parts.end(), put) ||
        rename(partial.c_str(), path.c_str()) != 0) {
        const int error = errno;
        unlink(partial.c_str());
        throw std::system_error(error, std::generic_category(), path);
    }
}

} // namespace weir::detect::rules
