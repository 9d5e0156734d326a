#include "corrections.hh"
#include <net/if.h>
#include <algorithm>
#include <filesystem>
#include <map>
#include "io/capture/file_list.hh"
#include "diagnostics.hh"

namespace runner {
namespace {

/// The variable for an option of tcpdump, Snort, Suricata or Zeek, or for its long form.
String variable_for_option(const String &option) {
    static const std::map<String, String> variables = {
        {"-r", "IN"},         {"-i", "IN"},
        {"--in", "IN"},       {"--input", "IN"},
        {"--read", "IN"},     {"--interface", "IN"},
        {"-w", "OUT"},        {"-o", "OUT"},
        {"--out", "OUT"},     {"--output", "OUT"},
        {"-c", "RULES"},      {"-S", "RULES"},
        {"--rules", "RULES"}, {"--patterns", "PATTERNS"}};
    const auto found = variables.find(option);
    return found == variables.end() ? String() : found->second;
}

/// The variable that a bare operand most likely belongs to, or nothing for a graph.
String variable_for_operand(const String &operand, bool follows_graph) {
    const std::string extension = std::filesystem::path(operand.c_str()).extension();
    if (extension == ".click")
        return {};
    if (extension == ".rules" || extension == ".conf")
        return "RULES";
    if (extension == ".sock")
        return "SOCKET";
    const bool is_input = follows_graph || if_nametoindex(operand.c_str()) != 0 ||
                          weir::io::capture::is_capture(operand.c_str());
    return is_input ? "IN" : "";
}

String for_shell(const String &word) {
    if (word && view(word).find_first_of(" \t\n\"#$&'()*;<>?[\\]`{|}~!") == std::string_view::npos)
        return word;
    String text = "'";
    for (const char byte : word)
        text += byte == '\'' ? String("'\\''") : String(byte);
    return text + "'";
}

} // namespace

String corrected_command(const std::vector<String> &arguments) {
    String graph, rest;
    std::map<String, String> assignments;
    bool is_ambiguous = false;
    const auto assign = [&](const String &variable, const String &value) {
        is_ambiguous |= !assignments.emplace(variable, value).second;
    };

    bool is_changed = false;
    for (size_t at = 0; at < arguments.size(); ++at) {
        const String &word = arguments[at];
        const bool has_next = at + 1 < arguments.size();
        const int equals = word.find_left('=');
        const String name = equals < 0 ? word : word.substring(0, equals);
        if (const String variable = variable_for_option(name);
            variable && (equals > 0 || has_next)) {
            assign(variable, equals > 0 ? word.substring(equals + 1) : arguments[++at]);
            is_changed = true;
        } else if (word == "-f" || word == "-e") {
            return {};
        } else if (word.starts_with("-") && word != "-") {
            rest += " " + for_shell(word);
            if (has_next && (word == "-h" || word == "-x" || word == "-j"))
                rest += " " + for_shell(arguments[++at]);
        } else if (equals > 0) {
            assign(name, word.substring(equals + 1));
            // A list of servers has lost its quotes.
            while (name == "BACKENDS" && at + 1 < arguments.size() &&
                   arguments[at + 1].find_left(':') >= 0 && arguments[at + 1].find_left('=') < 0) {
                assignments[name] += " " + arguments[++at];
                is_changed = true;
            }
        } else if (const String meant = variable_for_operand(word, !graph.empty())) {
            assign(meant, word);
            is_changed = true;
        } else {
            is_ambiguous |= !graph.empty();
            graph = word;
        }
    }
    if (!is_changed || is_ambiguous)
        return {};

    if (!graph)
        graph = assignments.count("RULES")      ? "ids"
                : assignments.count("PATTERNS") ? "match"
                : assignments.count("SOCKET")   ? "delegate"
                                                : "flows";
    String command = "weir " + for_shell(graph);
    for (const auto &[variable, value] : assignments)
        command += " " + variable + "=" + for_shell(value);
    return "; did you mean: " + command + rest;
}

} // namespace runner
