"""From a Stack to a module: graph, lower, optimise, look_ahead, emit, build."""
