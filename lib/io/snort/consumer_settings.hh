// How a consumer attaches. For the DAQ modules, these are the `--daq-var` settings.
#pragma once

#include <string>

#include "io/snort/protocol.hh"

namespace weir::io::snort {

struct Settings {
    std::string socket = default_socket;
    bool once = false; ///< end with the graph, and do not wait for another
    bool is_inline = false;
    bool wants_flow_notes = false;
    bool wants_labels = false;
    uint8_t child = 0;     ///< see `Hello`
    Time timeout = second; ///< 0 waits for ever

    /// `value` is null for a bare key. Throws for what it does not understand.
    void set(const std::string &key, const char *value);
};

} // namespace weir::io::snort
