#include "base/installation.hh"

#include <link.h>

namespace weir::base {
namespace {

/// The folder of the runner or of the Click package, whichever holds this code.
std::filesystem::path own_folder() {
    static const char anchor = 0;
    Dl_info info{};
    link_map *object = nullptr;
    dladdr1(&anchor, &info, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
    const bool is_program = *object->l_name == '\0';
    return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name).parent_path();
}

} // namespace

std::vector<std::filesystem::path> layer_folders() {
    const std::filesystem::path own = own_folder();
    return {own / "layers", own / "weir/layers", own / WEIR_LIBDIR / "weir/layers"};
}

std::vector<std::filesystem::path> delegate_folders() {
    const std::filesystem::path own = own_folder();
    return {own, own / WEIR_LIBDIR / "weir"};
}

std::vector<std::filesystem::path> daq_folders(unsigned version) {
    const std::filesystem::path own = own_folder();
    const char *installed = version == 2 ? WEIR_DAQ2_DIR : WEIR_DAQ3_DIR;
    return {own / (version == 2 ? "daq2" : "daq3"), own / installed};
}

} // namespace weir::base
