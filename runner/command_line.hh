#pragma once
#include <optional>
#include "language/syntax.hh"

namespace runner {

struct CommandLine {
    /// The answer to `--help` or `--version`. If set, there is nothing to run.
    String reply;
    std::optional<String> file;
    std::optional<String> expression;
    Assignments assignments;
    std::vector<String> handlers;
    std::optional<String> exit_handler;
    bool quit = false;
    bool draw = false;
};

/// Throws `Refusal`.
CommandLine parse_command_line(int argc, char **argv);

} // namespace runner
