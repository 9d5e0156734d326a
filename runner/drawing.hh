#pragma once
#include "graph.hh"

namespace runner {

/// The graph in Graphviz's language. It reads only the text of the arguments and configures no
/// element, so no file or device is opened. Throws `Refusal` for a name that no element has.
String draw(const Graph &graph);

} // namespace runner
