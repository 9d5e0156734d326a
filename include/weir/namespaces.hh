// Lets the names of the three lower groups be written without their group, as in `weir::Event`.
#pragma once

namespace weir {

namespace base {}
namespace packet {}
namespace engine {}

using namespace base;
using namespace packet;
using namespace engine;

} // namespace weir
