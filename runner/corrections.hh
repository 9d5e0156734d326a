#pragma once
// Turns a command that is written for another tool, such as `weir flows -r x.pcap`, into ours.
#include <click/string.hh>
#include <vector>

namespace runner {

/// "; did you mean: weir flows IN=x.pcap", or nothing if the arguments suggest no other command.
String corrected_command(const std::vector<String> &arguments);

} // namespace runner
