#pragma once
// The graphs that come with Weir, by their short names.
#include <click/string.hh>
#include <vector>

namespace runner {

std::vector<String> graph_names();

/// The file that the command line means by `word`. A file of that name goes before a shipped graph.
/// Throws `Refusal` for a bare word that is neither.
String find_config(const String &word);

/// The `//` lines that a graph starts with, as plain text.
String usage_of(const String &path);

} // namespace runner
