// weir-delegate: starts a program whose connections pass a module. man/weir-delegate.1 is its manual.
#include <fcntl.h>
#include <fmt/format.h>
#include <getopt.h>

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/installation.hh"
#include "base/process/accounts.hh"
#include "base/text_file.hh"
#include "broker.hh"
#include "program_file.hh"
#include "proxy/delegation/module_link.hh"
#include "settings.hh"
#include "weir/version.hh"

namespace {

using namespace weir;
using namespace weir::delegate;
using proxy::delegation::ModuleLink;

constexpr std::string_view usage = R"(Usage: weir-delegate [OPTION...] SOCKET PROGRAM [ARGUMENT...]

Runs PROGRAM so that the TCP connections which it accepts pass the module that listens at SOCKET.
While no module does, they reach the program directly.

  --port PORT         delegate only the connections to this port; may be repeated
  --module-user USER  who may have started the module, besides root (default: you)
  --help, --version
)";
/// Above the descriptors that shells and service managers hand to a program by number.
constexpr int lowest_broker_descriptor = 100;

std::string socket_path(std::string_view operand) {
    // The graph is given its socket in this form.
    if (constexpr std::string_view variable = "SOCKET=";
        operand.substr(0, variable.size()) == variable)
        operand.remove_prefix(variable.size());
    if (operand.empty())
        return {};
    std::error_code error;
    if (const auto status = std::filesystem::status(operand, error);
        exists(status) && !is_socket(status))
        throw std::invalid_argument(
            fmt::format("{} is not a socket; the first argument is the module's SOCKET", operand));
    return std::filesystem::absolute(operand);
}

/// Leaves `optind` at the program's name.
std::optional<Settings> read_options(int count, char **arguments) {
    static const option known[] = {{"port", required_argument, nullptr, 'p'},
                                   {"module-user", required_argument, nullptr, 'u'},
                                   {"help", no_argument, nullptr, 'h'},
                                   {"version", no_argument, nullptr, 'v'},
                                   {}};
    Settings settings;
    settings.trusted_user = geteuid();
    for (int letter = 0; (letter = getopt_long(count, arguments, "+h", known, nullptr)) != -1;) {
        if (letter == 'h' || letter == 'v') {
            fmt::print("{}", letter == 'h' ? usage : "weir-delegate " WEIR_VERSION "\n");
            return std::nullopt;
        }
        if (letter == '?')
            throw std::invalid_argument("see weir-delegate --help");
        if (letter == 'u')
            settings.trusted_user = user_id(optarg);
        else if (const in_port_t port = number_in<in_port_t>(optarg).value_or(0))
            settings.ports.push_back(port);
        else
            throw std::invalid_argument(fmt::format("{:?} is not a port", std::string(optarg)));
    }
    if (optind < count)
        settings.path = socket_path(arguments[optind++]);
    optind += optind < count && std::string_view(arguments[optind]) == "--";
    if (settings.path.empty() || optind >= count)
        throw std::invalid_argument("it needs a SOCKET and a PROGRAM; see weir-delegate --help");
    if (*arguments[optind] == '-')
        throw std::invalid_argument(fmt::format(
            "{:?} stands where the PROGRAM should; the order is [OPTION...] SOCKET PROGRAM",
            std::string(arguments[optind])));
    return settings;
}

std::filesystem::path find_library() {
    for (const std::filesystem::path &folder : delegate_folders())
        if (const auto library = folder / "libweir-delegate.so"; exists(library))
            return library.lexically_normal();
    throw std::runtime_error("libweir-delegate.so is not installed beside this program");
}

void add_to_list(const char *variable, const std::string &item) {
    const char *old = std::getenv(variable);
    setenv(variable, (old && *old ? fmt::format("{}:{}", old, item) : item).c_str(), 1);
}

/// The loader splits LD_PRELOAD at spaces too, but its search path only at colons.
void preload(const std::filesystem::path &library) {
    const bool has_space = library.native().find(' ') != std::string::npos;
    if (has_space)
        add_to_list("LD_LIBRARY_PATH", library.parent_path());
    add_to_list("LD_PRELOAD", has_space ? library.filename() : library);
}

/// The library cannot print, since the program may use any descriptor for a client. So the operator
/// learns of a mistake now.
void check_module(const Settings &settings) {
    ModuleLink link([&] { return proxy::delegation::connect_to_path(settings.path.c_str()); },
                    settings.trusted_user, second);
    const ModuleLink::State state = link.state();
    if (state == ModuleLink::State::ready)
        return;
    std::string cause = explain(state);
    std::error_code error;
    if (state == ModuleLink::State::untrusted)
        cause += " by --module-user";
    else if (state == ModuleLink::State::absent &&
             !is_directory(std::filesystem::path(settings.path).parent_path(), error))
        cause = "its folder does not exist";
    fmt::print(stderr, "weir-delegate: {}: {}; connections go direct until that changes\n",
               settings.path, cause);
}

[[noreturn]] void run(Settings settings, char **command) {
    const std::string program = find_program(command[0]);
    if (const std::string obstacle = obstacle_to_delegation(program); !obstacle.empty())
        throw std::runtime_error(fmt::format(
            "cannot delegate {}: {}. Put a proxy in front of it instead: a graph with FromClients, "
            "such as adapt.click, runs the same stages",
            command[0], obstacle));
    preload(find_library());
    check_module(settings);
    if (geteuid() == 0) {
        settings.broker =
            fcntl(start_broker(settings.path.c_str()).get(), F_DUPFD, lowest_broker_descriptor);
        settings.broker_cookie = proxy::delegation::cookie_of(settings.broker);
    }
    setenv(Settings::variable, settings.text().c_str(), 1);
    execv(program.c_str(), command);
    throw std::system_error(errno, std::generic_category(), "cannot run " + program);
}

} // namespace

int main(int count, char **arguments) try {
    if (std::optional<Settings> settings = read_options(count, arguments))
        run(std::move(*settings), arguments + optind);
    return 0;
} catch (const std::exception &error) {
    fmt::print(stderr, "weir-delegate: {}\n", error.what());
    return 1;
}
