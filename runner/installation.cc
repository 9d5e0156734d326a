#include "installation.hh"
#include "weir/version.hh"

namespace runner {
namespace {

namespace fs = std::filesystem;

fs::path beside_program(const char *relative) {
    std::error_code ignored;
    const fs::path program = fs::read_symlink("/proc/self/exe", ignored);
    return fs::weakly_canonical(program.parent_path() / relative, ignored);
}

} // namespace

String version() {
    return WEIR_VERSION;
}

String interface() {
    return WEIR_INTERFACE;
}

fs::path graph_folder() {
    std::error_code missing;
    const fs::path in_build = beside_program("weir-graphs");
    return fs::exists(in_build, missing) ? in_build : beside_program(WEIR_DATADIR "/weir");
}

fs::path library_folder() {
    return beside_program(WEIR_LIBDIR);
}

} // namespace runner
