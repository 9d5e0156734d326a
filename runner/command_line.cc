#include "command_line.hh"
#include <click/args.hh>
#include <click/glue.hh>
#include <getopt.h>
#include <unistd.h>
#include "io/capture/file_list.hh"
#include "corrections.hh"
#include "diagnostics.hh"
#include "installation.hh"
#include "language/quoting.hh"
#include "shipped_graphs.hh"

namespace runner {
namespace {

constexpr char usage[] = R"(Usage: weir [OPTION]... [FILE | GRAPH] [NAME=value]...
Runs a Click configuration that uses Weir's elements, or one of the graphs below.

  NAME=value              set $NAME, overriding any define()
      --if-used NAME=value
                          the same, unless the graph has no $NAME or it is set anyway
  -f, --file FILE         read the configuration from FILE (default: standard input)
  -e, --expression TEXT   use TEXT as the configuration
  -h, --handler E.H       after the run, print handler H of element E
  -x, --exit-handler E.H  after the run, exit with the value of that handler
  -q, --quit              set the elements up, but do not run them
      --dot               draw the configuration for Graphviz, and run nothing
      --help              print this text or, after a GRAPH, that graph's usage
  -v, --version           print the version

Example:
  weir flows IN=capture.pcap
)";

enum : int { help = 256, dot, if_used, click_only };

constexpr option options[] = {
    {"file", required_argument, nullptr, 'f'},
    {"expression", required_argument, nullptr, 'e'},
    {"handler", required_argument, nullptr, 'h'},
    {"exit-handler", required_argument, nullptr, 'x'},
    {"quit", no_argument, nullptr, 'q'},
    {"threads", required_argument, nullptr, 'j'},
    {"version", no_argument, nullptr, 'v'},
    {"dot", no_argument, nullptr, dot},
    {"if-used", required_argument, nullptr, if_used},
    {"help", no_argument, nullptr, help},
    {"affinity", optional_argument, nullptr, click_only},
    {"allow-reconfigure", optional_argument, nullptr, click_only},
    {"clickpath", optional_argument, nullptr, click_only},
    {"dpdk", optional_argument, nullptr, click_only},
    {"no-warnings", optional_argument, nullptr, click_only},
    {"output", optional_argument, nullptr, click_only},
    {"port", optional_argument, nullptr, click_only},
    {"simtime", optional_argument, nullptr, click_only},
    {"socket", optional_argument, nullptr, click_only},
    {"time", optional_argument, nullptr, click_only},
    {"unix-socket", optional_argument, nullptr, click_only},
    {},
};
constexpr std::string_view click_only_letters = "aCopRtuw";

String listing(const String &title, const std::vector<String> &names) {
    constexpr int width = 80;
    String text = "\n" + title + ":\n", line = " ";
    for (const String &name : names) {
        if (line.length() + name.length() >= width) {
            text += line + "\n";
            line = " ";
        }
        line += " " + name;
    }
    return text + line + "\n";
}

String help_text(const CommandLine &command) {
    if (String graph_usage = command.file ? usage_of(find_config(*command.file)) : "")
        return graph_usage;
    return usage + listing("Graphs", graph_names()) +
           listing("Elements", names_in(compiled_classes()));
}

void set_source(CommandLine &command, std::optional<String> &source, const String &value) {
    if (command.file || command.expression)
        refuse("weir",
               quoted(value) + " would be a second configuration; write variables as NAME=value");
    source = value;
}

/// Returns false if `word` is not of the form NAME=value.
bool assign(CommandLine &command, const String &word, bool if_used) {
    const char *equals = skip_word(word.begin(), word.end());
    if (equals == word.begin() || *equals != '=')
        return false;
    const String name(word.begin(), equals);
    const Assignment given{String(equals + 1, word.end()), if_used};
    Assignment &known = command.assignments.emplace(name, given).first->second;
    if (known.may_be_unused)
        known = given;
    // Conflicting values are refused: Click would keep the first, and most programs keep the last.
    else if (!if_used && known.value != given.value)
        refuse("weir", name + "= is given twice, with different values");
    return true;
}

void add_operand(CommandLine &command, const String &operand) {
    if (assign(command, operand, false))
        return;
    if (weir::io::capture::is_capture(operand.c_str()))
        refuse("weir", quoted(operand) + " is a capture, not a graph");
    set_source(command, command.file, operand);
}

[[noreturn]] void refuse_option(const String &word) {
    const bool is_long = word.starts_with("--");
    const String name = is_long ? word : "-" + String(static_cast<char>(optopt));
    if (!is_long && click_only_letters.find(name[1]) != std::string_view::npos)
        refuse("weir", needs_fastclick("option " + name));
    std::vector<String> names;
    for (const option *known = options; known->name; ++known)
        names.push_back("--" + String(known->name));
    const String hint = is_long ? suggestion(name, names) : "";
    refuse("weir", "unknown option " + quoted(name) + (hint ? hint : "; see --help"));
}

CommandLine parse_options(int argc, char **argv) {
    CommandLine command;
    while (!command.reply) {
        const String word = argv[optind];
        int index = 0;
        // In the option string, "-" keeps operands in order and ":" turns off getopt's own
        // messages.
        switch (getopt_long(argc, argv, "-:f:e:h:x:j:qv", options, &index)) {
        case -1:
            for (; optind < argc; ++optind)
                add_operand(command, argv[optind]);
            if (!command.file && !command.expression && isatty(STDIN_FILENO))
                refuse("weir", "no configuration given; see --help");
            return command;
        case 1:
            add_operand(command, optarg);
            break;
        case 'f':
            set_source(command, command.file, optarg);
            break;
        case 'e':
            set_source(command, command.expression, optarg);
            break;
        case 'h':
            command.handlers.emplace_back(optarg);
            break;
        case 'x':
            command.exit_handler = optarg;
            break;
        case 'q':
            command.quit = true;
            break;
        case 'j':
            // The graph says how many threads it needs, so the number is only checked.
            if (unsigned count = 0; !BoundedIntArg(1U, click_max_cpu_ids()).parse(optarg, count))
                refuse("weir", "-j takes a number of threads from 1 to 256, not " + quoted(optarg));
            break;
        case 'v':
            command.reply = "weir " + version() + "\n";
            break;
        case dot:
            command.draw = true;
            break;
        case if_used:
            if (!assign(command, optarg, true))
                refuse("weir", "--if-used takes NAME=value, not " + quoted(optarg));
            break;
        case help:
            command.reply = help_text(command);
            break;
        case click_only:
            refuse("weir", needs_fastclick("option --" + String(options[index].name)));
        case ':':
            refuse("weir", "option " + quoted(word) + " needs a value; see --help");
        default:
            refuse_option(word);
        }
    }
    return command;
}

} // namespace

CommandLine parse_command_line(int argc, char **argv) {
    try {
        return parse_options(argc, argv);
    } catch (const Refusal &refusal) {
        throw Refusal{refusal.message + corrected_command({argv + 1, argv + argc})};
    }
}

} // namespace runner
