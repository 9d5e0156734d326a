#include <click/args.hh>
#include <csignal>
#include <fcntl.h>
#include <unistd.h>
#include "io/capture/file_list.hh"
#include "command_line.hh"
#include "diagnostics.hh"
#include "drawing.hh"
#include "graph.hh"
#include "language/limits.hh"
#include "output.hh"
#include "output/graphfiles.hh"
#include "output/sink/standard_streams.hh"
#include "shipped_graphs.hh"
#include "stress.hh"
#include "base/text_file.hh"

namespace runner {
namespace {

void prepare_process() {
    // With these signals ignored, `write` fails with an error that can be reported.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    // A file must not take the number of a standard stream that was closed.
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/// Stops reading once the text is over the limit, which the parser then reports.
String read_config(const String &path) {
    const int fd = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
    String text;
    char block[1 << 16];
    ssize_t count = fd;
    while (fd >= 0 && text.length() <= limits::config_mib << 20 &&
           (count = read(fd, block, sizeof block)) > 0)
        text += String(block, static_cast<int>(count));
    if (count < 0) {
        const String reason = strerror(errno);
        refuse("weir", path + ": " + reason);
    }
    close(fd);
    return text;
}

Netlist load(const CommandLine &command) {
    const String path = command.file ? find_config(*command.file) : "-";
    const String name = command.expression ? "config" : path == "-" ? "<stdin>" : path;
    const auto config = parse(command.expression ? *command.expression : read_config(path), name);
    Netlist netlist =
        flatten(*config, command.assignments, command.draw ? Unset::keep : Unset::refuse);
    if (netlist.elements.empty())
        refuse(name, "the configuration has no elements");
    return netlist;
}

std::optional<Stress> stress_from_environment() {
    const String text = getenv("WEIR_STRESS");
    uint64_t seed = 0;
    if (!text)
        return std::nullopt;
    if (!IntArg().parse(text, seed))
        refuse("weir", "WEIR_STRESS must be a whole number, not " + quoted(text));
    return Stress(seed);
}

/// What `-h` prints.
class Report {
  public:
    Report(const std::vector<String> &paths, Graph &graph) : _labelled(paths.size() > 1) {
        for (const String &path : paths)
            for (const Handler *handler : graph.handlers().match(path, graph, "weir: -h")) {
                _handlers.push_back(handler);
                _labelled |= handler->full_name() != path;
            }
    }

    String text() const {
        String text;
        for (const Handler *handler : _handlers) {
            String value = handler->read();
            if (value && value.back() != '\n')
                value += '\n';
            text += _labelled ? handler->full_name() + ":\n" + value + "\n" : value;
        }
        return text;
    }

  private:
    std::vector<const Handler *> _handlers;
    bool _labelled;
};

int exit_status(const Handler &handler) {
    const String value = cp_uncomment(handler.read());
    int number = 0;
    bool success = false;
    if (IntArg().parse(value, number))
        return number;
    if (BoolArg::parse(value, success))
        return success ? 0 : 1;
    refuse("weir: -x", "expected a number, true or false, not " + quoted(value));
}

/// Whether `path` is known to be an input even if the graph has a mistake: it is the graph's own
/// file, or is named by one of the variables that the shipped graphs use for input.
bool names_as_input(const CommandLine &command, const std::string &path) {
    const auto is_it = [&](const String &name) {
        return weir::is_same_file(name == "-" ? "/dev/stdin" : name.c_str(), path);
    };
    for (const char *variable : {"IN", "RULES", "PATTERNS", "SIGNATURES", "STACK"})
        if (const auto found = command.assignments.find(variable);
            found != command.assignments.end() && is_it(found->second.value))
            return true;
    const auto captures = command.assignments.find("IN");
    if (captures != command.assignments.end() &&
        weir::io::capture::would_expand_to(captures->second.value.c_str(), path))
        return true;
    return command.file && is_it(*command.file);
}

/// Configures the graph. Messages are held until that is done, because standard error may be one of
/// the input files, and elements know their inputs only once they are configured.
void configure(Graph &graph) {
    const auto is_input = [&](const std::string &path) {
        return weir::host::graph_reads(*graph.element(0), path);
    };
    weir::output::HeldMessages messages;
    try {
        graph.configure();
    } catch (...) {
        messages.release(is_input);
        throw;
    }
    messages.release(is_input);
}

int run(const CommandLine &command) {
    weir::output::check_standard_streams(
        [&](const std::string &path) { return names_as_input(command, path); });
    if (command.reply)
        return print(command.reply) ? 0 : 1;
    if (command.draw)
        return print(draw(Graph(load(command), nullptr))) ? 0 : 1;

    std::optional<Stress> stress = stress_from_environment();
    Graph graph(load(command), stress ? &*stress : nullptr);
    configure(graph);
    // A misspelt handler is refused before any file is opened.
    const Report report(command.handlers, graph);
    const Handler *exit_handler = nullptr;
    if (command.exit_handler)
        exit_handler = &graph.handlers().find(*command.exit_handler, Handlers::read, graph, nullptr,
                                              "weir: -x");

    Driver::catch_signals();
    graph.initialize();
    if (!command.quit)
        graph.driver().run(graph);
    if (!command.handlers.empty())
        print(report.text());
    return exit_handler ? exit_status(*exit_handler) : 0;
}

} // namespace
} // namespace runner

int main(int argc, char **argv) {
    runner::prepare_process();
    try {
        const int status = runner::run(runner::parse_command_line(argc, argv));
        return runner::has_failed() ? 1 : status;
    } catch (const runner::Refusal &refusal) {
        if (refusal.message)
            runner::print_line(refusal.message);
    } catch (const std::bad_alloc &) {
        fputs("weir: out of memory\n", stderr);
    } catch (const std::exception &error) {
        fprintf(stderr, "weir: %s\n", error.what());
    }
    return 1;
}
