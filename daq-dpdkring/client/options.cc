#include "options.hh"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

namespace weir::client {
namespace {

constexpr const char *usage = R"(Usage: daq-client --daq-dir DIR [OPTION...]

Stands in for Snort: loads the dpdkring module through libdaq, calls it as Snort does, and ends
with one JSON line of statistics.

  --daq-dir DIR         where the module is
  --daq-var KEY[=VALUE] socket=PATH, or once
  -Q                    inline
  -n COUNT              stop after so many packets
  -D                    fork before starting, as a daemon does; the parent waits
  -u USER               give up privileges after starting
  --filter BPF          look only at these packets
  --print               one JSON line for each packet
  --on TEXT=ACTION      for packets that hold TEXT; may be repeated

The last verdict wins: pass, block, whitelist, blacklist, ignore, retry, mask (overwrite the
text) or cut (end the packet at the text). forward and reverse inject a copy. crash and freeze
send the client SIGKILL and SIGSTOP. alert prints an alert for a TCP or UDP packet in plain IPv4,
as Snort 2.9's -A console -y -U does, and late prints it when the client ends.
)";

Rule parse_rule(const std::string &text) {
    constexpr std::array names{"pass",   "block",  "mask",  "whitelist", "blacklist",
                               "ignore", "retry",  "cut",   "forward",   "reverse",
                               "crash",  "freeze", "alert", "late"};
    const size_t equals = text.rfind('=');
    const auto name = std::find(names.begin(), names.end(), text.substr(equals + 1));
    if (equals == std::string::npos || name == names.end())
        throw std::invalid_argument("--on " + text + ": expected TEXT=ACTION; see --help");
    return {text.substr(0, equals), static_cast<Action>(name - names.begin())};
}

std::pair<std::string, std::string> parse_variable(const std::string &text) {
    const size_t equals = text.find('=');
    return {text.substr(0, equals), equals == std::string::npos ? "" : text.substr(equals + 1)};
}

int parse_count(const std::string &text) {
    if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != text.npos)
        throw std::invalid_argument("-n " + text + ": expected a number below a billion");
    return std::stoi(text);
}

} // namespace

Options parse_options(int argc, char **argv) {
    static constexpr option long_options[] = {{"daq-dir", required_argument, nullptr, 'd'},
                                              {"daq-var", required_argument, nullptr, 'v'},
                                              {"filter", required_argument, nullptr, 'f'},
                                              {"on", required_argument, nullptr, 'o'},
                                              {"print", no_argument, nullptr, 'p'},
                                              {"help", no_argument, nullptr, 'h'},
                                              {}};
    Options options;
    for (int code; (code = getopt_long(argc, argv, "QDn:u:h", long_options, nullptr)) != -1;) {
        switch (code) {
        case 'd':
            options.directory = optarg;
            break;
        case 'v':
            options.variables.push_back(parse_variable(optarg));
            break;
        case 'f':
            options.filter = optarg;
            break;
        case 'o':
            options.rules.push_back(parse_rule(optarg));
            break;
        case 'p':
            options.print = true;
            break;
        case 'Q':
            options.is_inline = true;
            break;
        case 'D':
            options.daemon = true;
            break;
        case 'n':
            options.count = parse_count(optarg);
            break;
        case 'u':
            options.user = optarg;
            break;
        case 'h':
            std::fputs(usage, stdout);
            std::exit(EXIT_SUCCESS);
        default:
            std::exit(EXIT_FAILURE);
        }
    }
    if (optind < argc || options.directory.empty())
        throw std::invalid_argument("expected --daq-dir, and only options; see --help");
    return options;
}

} // namespace weir::client
