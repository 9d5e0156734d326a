// The client's command line.
#pragma once

#include <string>
#include <vector>

namespace weir::client {

enum class Action : uint8_t {
    // In the order of DAQ's verdicts.
    pass,
    block,
    mask,
    whitelist,
    blacklist,
    ignore,
    retry,
    cut,
    forward,
    reverse,
    crash,
    freeze,
    alert,
    late,
};

struct Rule {
    std::string text;
    Action action;
};

struct Options {
    std::string directory;
    std::vector<std::pair<std::string, std::string>> variables;
    std::string filter;
    std::string user;
    std::vector<Rule> rules;
    int count = 0;
    bool is_inline = false;
    bool print = false;
    bool daemon = false;
};

/// Throws for what it does not understand. `--help` exits.
Options parse_options(int argc, char **argv);

} // namespace weir::client
