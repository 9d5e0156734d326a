#include "base/module/module.hh"

#include <fmt/format.h>
#include <sys/mman.h>

#include <filesystem>
#include <system_error>

#include "base/module/image.hh"
#include "base/text_file.hh"
#include "weir/module.hh"

namespace weir::base {
namespace {

namespace fs = std::filesystem;

void check_version(const Image &image) {
    constexpr std::string_view own = WEIR_VERSION "_" WEIR_INTERFACE;
    const auto built_for = image.text_of("weir_module_built_for");
    if (!built_for)
        throw std::invalid_argument("not a module of Weir: it has no WEIR_MODULE");
    if (*built_for != own)
        throw std::invalid_argument(
            fmt::format("built for Weir {:?}, and this is {:?}; build it again",
                        built_for->substr(0, 64), own));
}

File checked_copy(const std::string &path) try {
    // Reading a pipe could wait for ever.
    std::error_code missing;
    if (fs::is_other(path, missing))
        throw std::invalid_argument("not a regular file");
    Image image(read_text_file(path));
    check_version(image);
    image.bind_locally();

    // The name is for /proc/PID/maps, and so for profilers.
    const std::string name = fs::path(path).filename().string().substr(0, 200);
    File copy(memfd_create(name.c_str(), MFD_CLOEXEC));
    for (std::string_view rest = image.bytes(); !rest.empty();) {
        const ssize_t written = copy ? write(copy.get(), rest.data(), rest.size()) : -1;
        if (written < 0)
            throw std::system_error(errno, std::generic_category(), path + ": cannot be copied");
        rest.remove_prefix(written);
    }
    return copy;
} catch (const std::invalid_argument &fault) {
    throw std::runtime_error(fmt::format("{}: {}", path, fault.what()));
}

/// Finds a path to `copy` that no loaded library has. `dlopen` returns the old code for a path that
/// it knows, and an old module can stay loaded after its descriptor's number is reused, as one with
/// a `thread_local` object does.
std::string unused_name(const File &copy) {
    // Use the process ID, because a debugger opens this path too and has its own /proc/self.
    std::string name =
        fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), copy.get());
    while (void *loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
        dlclose(loaded);
        name.insert(0, "/");
    }
    return name;
}

SharedLibrary load(const File &copy, const std::string &path) {
    std::string name;
    try {
        name = unused_name(copy);
        return SharedLibrary(name);
    } catch (const std::runtime_error &error) {
        std::string_view reason = error.what();
        skip_prefix(reason, name + ": ");
        throw std::runtime_error(fmt::format("{}: cannot be loaded: {}", path, reason));
    }
}

} // namespace

Module::Module(const std::string &path) : _copy(checked_copy(path)), _library(load(_copy, path)) {}

} // namespace weir::base
