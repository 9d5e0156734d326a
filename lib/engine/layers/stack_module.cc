#include "engine/layers/stack_module.hh"

#include <filesystem>
#include <fmt/format.h>
#include <set>

#include "base/installation.hh"
#include "base/module/module.hh"

namespace weir::engine::layers {
namespace {

namespace fs = std::filesystem;

fs::path shipped(const std::string &name) {
    std::set<std::string> known;
    for (const fs::path &folder : layer_folders()) {
        std::error_code missing;
        for (const auto &entry : fs::directory_iterator(folder, missing)) {
            const fs::path &file = entry.path();
            if (file.extension() != ".so")
                continue;
            if (file.stem() == name)
                return file;
            known.insert(file.stem());
        }
    }
    throw std::runtime_error(
        fmt::format("no stack is called '{}'; name a module's file, such as {}.so, or one of: {}",
                    name, name, fmt::join(known, ", ")));
}

} // namespace

std::shared_ptr<const Stack> load_stack(const std::string &name) {
    if (fs::path(name).extension() == ".py")
        throw std::runtime_error(
            name + " is a description; name the module that 'weir-layers build' makes of it");
    const bool is_file = name.find_first_of("./") != std::string::npos;
    const auto module = std::make_shared<const Module>(is_file ? name : shipped(name).string());
    const Stack *stack = module->find<const Stack>(stack_symbol);
    if (!stack)
        throw std::runtime_error(name + ": this module holds no protocol stack");
    return {module, stack};
}

} // namespace weir::engine::layers
