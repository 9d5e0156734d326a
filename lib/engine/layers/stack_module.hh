// Loads a generated stack.
#pragma once

#include <memory>
#include <string>

#include "weir/stack.hh"

namespace weir::engine::layers {

/// `name` is a module's file or, with no dot or slash, a stack that comes with Weir. The module
/// stays loaded for as long as the result is held. Throws `std::runtime_error`.
std::shared_ptr<const Stack> load_stack(const std::string &name);

} // namespace weir::engine::layers
