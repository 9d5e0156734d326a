// All that a module of the proxy includes. docs/proxy-modules.md is the guide.
#pragma once

#include <type_traits>

#include "weir/framer.hh"
#include "weir/http_head.hh"
#include "weir/module.hh"
#include "weir/stage.hh"

namespace weir::proxy {

using MakeModuleStage = std::unique_ptr<StageBase> (*)(StageContext &);
using MakeFramer = std::unique_ptr<Framer> (*)();

template <typename Class>
std::unique_ptr<StageBase> make_module_stage(StageContext &context) {
    if constexpr (std::is_constructible_v<Class, StageContext &>)
        return std::make_unique<Class>(context);
    else
        return std::make_unique<Class>();
}

template <typename Class>
std::unique_ptr<Framer> make_framer() {
    return std::make_unique<Class>();
}

} // namespace weir::proxy

/// Makes this file a stage for RunModule. Write it once, outside any namespace.
#define WEIR_STAGE(Class)                                                                          \
    WEIR_MODULE;                                                                                   \
    WEIR_EXPORT const weir::proxy::MakeModuleStage weir_stage =                                    \
        weir::proxy::make_module_stage<Class>

/// Makes this file a framer for RunModule. Write it in place of WEIR_STAGE.
#define WEIR_FRAMER(Class)                                                                         \
    WEIR_MODULE;                                                                                   \
    WEIR_EXPORT const weir::proxy::MakeFramer weir_framer = weir::proxy::make_framer<Class>
