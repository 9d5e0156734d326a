#include "io/snort/command.hh"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "base/installation.hh"
#include "base/text_file.hh"
#include "io/snort/alert.hh"
#include "io/snort/child.hh"
#include "io/snort/config_mirror.hh"

namespace weir::io::snort {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

bool names_snort(const std::string &previous, const std::string &word) {
    static constexpr std::string_view take_a_name[] = {"-u", "-g", "-c", "-l", "-L", "-R"};
    return fs::path(word).filename().string().rfind("snort", 0) == 0 &&
           std::find(std::begin(take_a_name), std::end(take_a_name), previous) ==
               std::end(take_a_name);
}

/// Where Snort's own options begin: behind the first word that names Snort, since a wrapper such as
/// `taskset -c 2` may come first.
Words::const_iterator first_option(const Words &words) {
    if (names_snort("", words.front()))
        return words.begin() + 1;
    const auto before = std::adjacent_find(
        words.begin(), words.end(), [](const std::string &previous, const std::string &word) {
            const bool is_program = word.find('/') == std::string::npos ||
                                    (fs::is_regular_file(word) && access(word.c_str(), X_OK) == 0);
            return names_snort(previous, word) && is_program;
        });
    return before == words.end() ? words.begin() + 1 : before + 2;
}

/// If `*at` is this option, returns its value and leaves `at` on the last word that it took.
std::optional<std::string> value_of(std::string_view option, Words::const_iterator &at,
                                    const Words &words) {
    std::string_view rest = *at;
    if (!skip_prefix(rest, option))
        return std::nullopt;
    if (!rest.empty())
        return option.size() == 2 || skip_prefix(rest, "=") ? std::optional(std::string(rest))
                                                            : std::nullopt;
    if (at + 1 == words.end())
        throw std::runtime_error(fmt::format("Snort's option {} needs a value", option));
    return *++at;
}

void refuse_if_unfit(const std::string &word) {
    static constexpr std::pair<std::string_view, const char *> unfit[] = {
        {"-r", "the graph reads the packets"},
        {"-i", "the graph reads the packets"},
        {"--daq", "the graph reads the packets"},
        {"--pcap-dir", "the graph reads the packets"},
        {"--pcap-list", "the graph reads the packets"},
        {"-D", "the graph looks after its Snorts"},
        {"-u", "Snort runs as the graph's user, which USER=name sets"},
        {"-g", "Snort runs as the graph's user, which USER=name sets"},
        {"-T", "Snort would then read no packet"},
        {"-O", "alerts could not be matched to their flows"}};
    for (const auto &[option, reason] : unfit)
        if (word.substr(0, word.find('=')) == option)
            throw std::runtime_error(
                fmt::format("leave {} out of Snort's command: {}", option, reason));
}

void append(Words &words, const Words &more) {
    words.insert(words.end(), more.begin(), more.end());
}

} // namespace

Words split_command(std::string_view text) {
    Words words;
    bool is_in_word = false;
    char quote = 0;
    for (const char letter : text) {
        if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
            is_in_word = false;
            continue;
        }
        if (!std::exchange(is_in_word, true))
            words.emplace_back();
        if (quote == 0 && (letter == '"' || letter == '\''))
            quote = letter;
        else if (quote != 0 && letter == quote)
            quote = 0;
        else
            words.back() += letter;
    }
    if (quote != 0)
        throw std::runtime_error("Snort's command has a quote that is not closed");
    return words;
}

unsigned snort_version(const Words &command) {
    Words probe(command.begin(), first_option(command));
    probe.emplace_back("-V");
    Child child(probe);
    Poller poller;
    child.watch_with(poller);
    std::string output;
    const auto collect = [&](std::string_view line) { output.append(line.substr(0, 200)) += '\n'; };
    const Time deadline = steady_now() + 20 * second;
    for (bool has_ended = false; !has_ended && output.size() < 4096 && steady_now() < deadline;) {
        poller.wait(millisecond);
        has_ended = child.status().has_value();
        child.read_output(collect);
        child.read_errors(collect);
    }
    for (const unsigned version : {2, 3})
        if (output.find(fmt::format("Version {}.", version)) != std::string::npos)
            return version;
    throw std::runtime_error(fmt::format("'{}' shows neither Snort 2.9 nor Snort 3{}{}",
                                         fmt::join(probe, " "), output.empty() ? "" : ":\n",
                                         trimmed(output)));
}

std::string find_daq_folder(unsigned version) {
    for (const fs::path &folder : daq_folders(version))
        if (std::error_code missing; fs::exists(folder / "daq_dpdkring.so", missing))
            return fs::canonical(folder);
    throw std::runtime_error(fmt::format(
        "Weir was built without the DAQ module for Snort {}; build it again with {}, or name the "
        "module's folder in DAQ_DIR",
        version, version == 2 ? "libdaq 2 installed" : "libdaq 3 on PKG_CONFIG_PATH"));
}

Command::Command(const Words &words, unsigned version)
    : _version(version), _words(words.begin(), first_option(words)) {
    for (auto at = first_option(words); at != words.end(); ++at) {
        refuse_if_unfit(*at);
        _has_snap_length |=
            at->rfind(version == 2 ? "-P" : "-s", 0) == 0 || at->rfind("--snaplen", 0) == 0;
        std::optional<std::string> threads;
        if (const auto folder = value_of("-l", at, words))
            _log_folder = folder;
        else if (const auto config = version == 2 ? value_of("-c", at, words) : std::nullopt)
            _config = config;
        else if (const auto mode = value_of("-A", at, words))
            _alert_modes.push_back(*mode);
        else if (version == 3 && ((threads = value_of("-z", at, words)) ||
                                  (threads = value_of("--max-packet-threads", at, words))))
            _threads = number_in<unsigned>(*threads).value_or(0);
        else
            _words.push_back(*at);
    }
}

std::string Command::log_folder(const Needs &needs, unsigned process) const {
    const fs::path folder = _log_folder.value_or(needs.log_folder);
    return processes(needs) == 1 ? folder : folder / std::to_string(process);
}

Words Command::for_process(const Needs &needs, unsigned process) const {
    Words words = _words;
    add_config(needs, words);
    append(words, {"-q", "-l", log_folder(needs, process), "-i", "weir"});
    append(words, {"--daq-dir", needs.daq_folder, "--daq", "dpdkring", "--daq-var", "once"});
    append(words, {"--daq-var", "socket=" + needs.socket});
    append(words, {"--daq-var", fmt::format("child={}", process)});
    // By default, Snort would ignore fragments and segments that do not fit 1,514 bytes.
    if (!_has_snap_length)
        append(words, {_version == 2 ? "-P" : "-s", "65535"});
    if (needs.is_inline)
        words.emplace_back("-Q");
    _version == 2 ? add_snort2_options(needs, words) : add_snort3_options(needs, words);
    return words;
}

Words Command::for_test(const Needs &needs) const {
    Words words = _words;
    words.erase(std::remove(words.begin() + 1, words.end(), "-Q"), words.end());
    add_config(needs, words);
    append(words, {"-q", "-T", "-l", log_folder(needs, 1)});
    return words;
}

/// Whether the alerts are asked for in snort.conf. An `-A` of the user's would override that.
bool Command::extends_config(const Needs &needs) const {
    return needs.reports_alerts && _config && _alert_modes.empty();
}

void Command::add_config(const Needs &needs, Words &words) const {
    // Without any log of the user's, Snort would fill a folder that nobody has named with packets.
    const std::string lines =
        std::string("output alert_fast: stdout\n") + (_log_folder ? "" : "output log_null\n");
    if (extends_config(needs) && fs::exists(_config.value_or("")))
        append(words, {"-c", extend_config(_config.value_or(""), lines, needs.scratch_folder)});
    else if (_config)
        append(words, {"-c", *_config});
}

void Command::add_snort2_options(const Needs &needs, Words &words) const {
    bool prints_alerts = extends_config(needs);
    for (const std::string &mode : _alert_modes) {
        const std::string name = lower_case(mode);
        prints_alerts |= name == "console" || name == "console:fast" || name == "cmg";
        if (!needs.reports_alerts || name != "none")
            append(words, {"-A", mode});
    }
    if (!needs.reports_alerts)
        return;
    append(words, {"-y", "-U"});
    if (!prints_alerts)
        append(words, {"-A", "console"});
}

// `-A` would switch off every other logger, so each is set up in Lua instead.
void Command::add_snort3_options(const Needs &needs, Words &words) const {
    append(words, {"-z", std::to_string(needs.snorts)});
    for (const std::string &mode : _alert_modes) {
        std::string_view name =
            mode == "cmg" || mode == "console" ? "fast" : std::string_view(mode);
        skip_prefix(name, "alert_");
        const std::string logger =
            name == "u2" || name == "unified2" ? "unified2" : "alert_" + std::string(name);
        if (!needs.reports_alerts)
            append(words, {"-A", mode});
        else if (name == "csv")
            throw std::runtime_error("leave -A csv out of Snort's command: the graph reads the "
                                     "alerts through that logger");
        else if (name != "none")
            append(words, {"--lua", fmt::format("{0} = {0} or {{ }}", logger)});
    }
    if (needs.reports_alerts)
        append(words, {"--lua", snort3_alert_setup});
}

} // namespace weir::io::snort
