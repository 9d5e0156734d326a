// Lets the names of the groups that have public headers be written without their group, as in
// `weir::Event`.
#pragma once

namespace weir {

namespace base {}
namespace packet {}
namespace engine {}
namespace proto {}

using namespace base;
using namespace packet;
using namespace engine;
using namespace proto;

} // namespace weir
