#pragma once
#include "graph.hh"

namespace runner {

/// The graph in Graphviz's language. It goes by the text of the arguments and configures no
/// element, so no file or device is opened. Throws `Refusal` for a name that leads nowhere.
String draw(const Graph &graph);

} // namespace runner
