#include "packages.hh"
#include <click/package.hh>
#include <dlfcn.h>
#include <link.h>
#include <fstream>
#include <set>
#include <sstream>
#include "diagnostics.hh"
#include "installation.hh"
#include "language/syntax.hh"

namespace runner {
namespace {

namespace fs = std::filesystem;

/// The start of the symbol name with which elements/base/package.hh marks a package.
constexpr std::string_view stamp_prefix = "built_for_weir_";

/// What packages have told the host.
struct Registry {
    std::set<String> provided{"weir"};
    String clash; ///< a class that was there already
};

Registry &registry() {
    static Registry one;
    return one;
}

/// The folders that may hold packages, in FastClick's order. An empty entry of CLICKPATH stands for
/// the installation.
std::vector<fs::path> search_path() {
    std::vector<fs::path> folders;
    std::istringstream entries((String(getenv("CLICKPATH")) + ":").c_str());
    for (std::string entry; std::getline(entries, entry, ':');)
        if (entry.empty())
            folders.insert(folders.end(), {library_folder() / "weir", library_folder()});
        else
            folders.insert(folders.end(), {entry + "/lib/click", entry + "/lib", entry});
    return folders;
}

String find_package(const String &name, const String &where) {
    const String file = name + ".uo";
    std::error_code missing;
    for (const fs::path &folder : search_path())
        if (fs::is_regular_file(folder / file.c_str(), missing))
            return (folder / file.c_str()).c_str();
    const String path = getenv("CLICKPATH");
    refuse(where, "package " + quoted(name) + ": no " + file + " in " +
                      (path ? "CLICKPATH, which is " + quoted(path)
                            : (library_folder() / "weir").c_str() +
                                  String("; name its folder in CLICKPATH")));
}

/// The loader would map a file that is cut short, and crash on reading it.
bool is_whole_object(std::string_view bytes) {
    ElfW(Ehdr) header{};
    bytes.copy(reinterpret_cast<char *>(&header), sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && bytes.size() >= sizeof header &&
           header.e_shoff + size_t{header.e_shnum} * header.e_shentsize <= bytes.size();
}

/// Why this runner cannot load the file, or nothing. None of its code has run yet.
String load_error(const String &path) {
    const std::ifstream file(path.c_str(), std::ios::binary);
    if (!file)
        return "cannot be read: " + String(strerror(errno));
    std::ostringstream content;
    content << file.rdbuf();
    const std::string bytes = content.str();
    if (!is_whole_object(bytes))
        return "is not a shared object, or is cut short";

    const String remedy = "; build it with `pkg-config --cflags --libs weir-runner`";
    const size_t at = bytes.find(stamp_prefix);
    if (at == std::string::npos)
        return "has no WEIR_PACKAGE, so it is not for this runner" + remedy;
    const String stamp = bytes.c_str() + at + stamp_prefix.size();
    const String own = version() + "_" + interface();
    const int host = stamp.find_left("_in_");
    if (stamp.substring(host) != "_in_runner")
        return "was built for FastClick, not for this runner" + remedy;
    if (const String built_for = stamp.substring(0, host); built_for != own)
        return "was built for Weir " + quoted(built_for) + ", and this is " + quoted(own) + remedy;
    return {};
}

/// Returns what went wrong, or nothing. A package stays loaded, since its elements outlive `main`.
String load(const String &path, const String &name) {
    if (String reason = load_error(path))
        return reason;
    void *package = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void *init = package ? dlsym(package, "init_module") : nullptr;
    if (!init)
        return "cannot be loaded: " + String(dlerror());
    const int status = reinterpret_cast<int (*)()>(init)();
    if (registry().clash)
        return "has a class " + quoted(registry().clash) + ", and that name is taken";
    if (status != 0)
        return "failed to start";
    if (registry().provided.count(name) == 0)
        return "has another name in its WEIR_PACKAGE";
    return {};
}

} // namespace

void require_package(const String &name, const String &where) {
    if (registry().provided.count(name) != 0)
        return;
    const String path = find_package(name, where);
    if (const String fault = load(path, name))
        refuse(where, "package " + quoted(name) + ": " + path + " " + fault);
}

} // namespace runner

void click_provide(const char *package) {
    runner::registry().provided.insert(package);
}

int click_add_element_type(const char *name, Element *(*factory)(uintptr_t), uintptr_t thunk) {
    const runner::Class type{name, [=] { return factory(thunk); }, nullptr};
    if (runner::compiled_classes().emplace(name, type).second)
        return 0;
    runner::registry().clash = name;
    return -1;
}
