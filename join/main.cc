// weir-join: keeps one server in a pool in etcd, and reports its load. man/weir-join.1 is its manual.
#include <fmt/format.h>
#include <getopt.h>

#include <csignal>
#include <thread>

#include "base/text_file.hh"
#include "proxy/control/health.hh"
#include "proxy/control/lease.hh"
#include "proxy/net/etcd_pool.hh"
#include "proxy/net/proxy_thread.hh"
#include "weir/version.hh"

namespace {

using namespace weir;
using namespace weir::proxy;

constexpr std::string_view usage = R"(Usage: weir-join [OPTION...] POOL ADDRESS

Keeps ADDRESS in POOL for as long as it runs, and reports this machine's load.

  --etcd URLS       members of the cluster (default: $ETCD, or http://127.0.0.1:2379)
  --ttl SECONDS     how long the entry outlives a crash, from 2 to 3600 (default: 5)
  --load-file FILE  report the number in this file, in place of the load average per core
  --ca FILE         the authorities that may sign etcd's certificate
  --cert FILE       a certificate to show to etcd
  --key FILE        its key
  --help, --version
)";

struct Options {
    EtcdAccess etcd;
    Time time_to_live = 5 * second;
    std::string load_file;
    std::string pool;
    std::string address;
};

volatile sig_atomic_t must_leave = 0;

void say(const std::string &line) {
    fmt::print(stderr, "weir-join: {}\n", line);
}

/// Proxies do not resolve the names in etcd, so the key has an address.
std::string member_address(const std::string &text) {
    const std::shared_ptr<Server> server = parse_server(text).front();
    if (server->endpoint.address == Endpoint().address)
        throw std::invalid_argument(text + " is no address that a proxy can connect to");
    return (server->uses_tls ? "https://" : "") + server->name;
}

/// Empty if there is nothing more to do.
std::optional<Options> read_options(int count, char **arguments) {
    static constexpr option known[] = {{"etcd", required_argument, nullptr, 'e'},
                                       {"ttl", required_argument, nullptr, 't'},
                                       {"load-file", required_argument, nullptr, 'l'},
                                       {"ca", required_argument, nullptr, 'a'},
                                       {"cert", required_argument, nullptr, 'c'},
                                       {"key", required_argument, nullptr, 'k'},
                                       {"help", no_argument, nullptr, 'h'},
                                       {"version", no_argument, nullptr, 'v'},
                                       {}};
    Options options;
    const char *urls = getenv("ETCD");
    options.etcd.urls = urls && *urls ? urls : "127.0.0.1";
    const std::map<int, std::string *> texts = {
        {'e', &options.etcd.urls},
        {'l', &options.load_file},
        {'a', &options.etcd.tls.authorities},
        {'c', &options.etcd.tls.credential.certificate_chain},
        {'k', &options.etcd.tls.credential.key}};
    for (int letter = 0; (letter = getopt_long(count, arguments, "h", known, nullptr)) != -1;) {
        if (letter == 'h' || letter == 'v') {
            fmt::print("{}", letter == 'h' ? usage : "weir-join " WEIR_VERSION "\n");
            return std::nullopt;
        }
        if (letter == '?')
            throw std::invalid_argument("try --help");
        if (letter == 't')
            options.time_to_live = number_in<uint16_t>(optarg).value_or(0) * second;
        else
            *texts.at(letter) = optarg;
    }
    if (options.time_to_live < 2 * second || options.time_to_live > 3600 * second)
        throw std::invalid_argument("--ttl must be a number from 2 to 3600");
    if (count - optind != 2)
        throw std::invalid_argument("expected POOL and ADDRESS; try --help");
    options.pool = arguments[optind];
    if (!etcd::is_pool_name(options.pool))
        throw std::invalid_argument(
            "POOL must be a name of letters, digits, dots, hyphens and underscores");
    options.address = member_address(arguments[optind + 1]);
    return options;
}

/// Empty if the file has no number, as when its writer has just truncated it.
std::optional<double> measure_load(const std::string &path) {
    std::optional<double> load;
    if (double average = 0; path.empty() && getloadavg(&average, 1) == 1)
        load = average / std::max(std::thread::hardware_concurrency(), 1U);
    if (!path.empty())
        for_each_line(read_text_file(path), path, [&](std::string_view line, size_t) {
            const bool is_first = !std::exchange(load, number_in<double>(line));
            if (!is_first || !load || !(*load >= 0 && *load <= 1e6))
                throw std::invalid_argument("expected one number from 0 to 1000000");
        });
    return load;
}

void join(const Options &options) {
    const std::shared_ptr<SharedPool> cluster = make_etcd_pool("etcd");
    options.etcd.load(cluster)();
    ProxyThread thread(0, say);
    thread.add_service<HealthChecker>(thread.pool(cluster));
    Lease lease(thread.pool(cluster), options.time_to_live, [&](bool is_held) {
        say(is_held ? fmt::format("{} is in the pool {}", options.address, options.pool)
                    : "etcd does not answer; trying again");
    });

    const std::string key =
        fmt::format("{}{}/{}", etcd::pools_prefix, options.pool, options.address);
    double load = measure_load(options.load_file).value_or(0);
    for (Time report_due = 0; !must_leave; thread.loop.run_round(100 * millisecond)) {
        if (thread.loop.now() < report_due)
            continue;
        report_due = thread.loop.now() + second;
        try {
            load = measure_load(options.load_file).value_or(load);
        } catch (const std::runtime_error &error) {
            thread.lane.report(error.what());
        }
        lease.set(key, fmt::format(R"({{"load":{:.2f}}})", load));
    }
    bool has_left = false;
    lease.release([&] { has_left = true; });
    while (!has_left)
        thread.loop.run_round(100 * millisecond);
}

} // namespace

int main(int count, char **arguments) try {
    for (const int number : {SIGINT, SIGTERM})
        signal(number, [](int) { must_leave = 1; });
    signal(SIGPIPE, SIG_IGN);
    if (const std::optional<Options> options = read_options(count, arguments))
        join(*options);
    return 0;
} catch (const std::exception &error) {
    say(error.what());
    return 1;
}
