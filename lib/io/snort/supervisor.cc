#include "io/snort/supervisor.hh"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/text_file.hh"

namespace weir::io::snort {
namespace {

namespace fs = std::filesystem;

/// Whether somebody has stopped the process, as opposed to its failing by itself.
bool was_killed(int status) {
    return WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
}

} // namespace

PrivateFolder::PrivateFolder() {
    std::string name = fs::temp_directory_path() / "weir-snort-XXXXXX";
    if (!mkdtemp(name.data()))
        throw_errno("cannot create " + name);
    _path = fs::absolute(name);
}

PrivateFolder::~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(holds_logs() ? _path / "config" : _path, ignored);
}

bool PrivateFolder::holds_logs() const {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(_path / "logs", error), end; entry != end;
         entry.increment(error))
        if (entry->is_regular_file(error) && entry->file_size(error) != 0)
            return true;
    return false;
}

Supervisor::Supervisor(Command command, Command::Needs needs, Listener &listener)
    : _command(std::move(command)), _needs(std::move(needs)), _listener(listener),
      _processes(_command.processes(_needs)) {
    _poller.watch(_ticks.get());
}

std::string Supervisor::name_of(const Process &process) const {
    return _processes.size() == 1 ? "Snort" : fmt::format("Snort process {}", number_of(process));
}

void Supervisor::serve(const std::vector<Peer> &attached, uint64_t verdicts, bool is_waiting) {
    uint64_t ticks = 0;
    std::ignore = ::read(_ticks.get(), &ticks, sizeof ticks);
    for (Process &process : _processes) {
        if (!process.child) {
            if (!_has_given_up && steady_now() >= process.start_time)
                start(process);
            continue;
        }
        const std::optional<int> status = process.child->status();
        read(process);
        watch(process, attached);
        if (status)
            bury(process, *status,
                 std::exchange(_verdicts_at_last_death, verdicts) == verdicts && is_waiting);
    }
    if (_test)
        follow_test();
}

void Supervisor::reload() {
    try {
        _test = std::make_unique<Child>(_command.for_test(_needs));
    } catch (const std::exception &error) {
        _listener.print(fmt::format("{}; keeping the old configuration", error.what()));
    }
}

void Supervisor::require_good_config() {
    fs::create_directories(_command.log_folder(_needs, 1));
    _test = std::make_unique<Child>(_command.for_test(_needs));
    std::optional<int> status;
    for (const Time deadline = steady_now() + test_time; !status && steady_now() < deadline;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        status = read_test();
    }
    _test.reset();
    if (status != 0)
        throw std::runtime_error("snort -T " + (status ? describe_exit(*status) : "did not end"));
}

/// Prints the test's errors, and returns its status if it has ended.
std::optional<int> Supervisor::read_test() {
    const std::optional<int> status = _test->status();
    // Snort 2.9 prints its banner after a test that passes.
    const auto print_errors = [&](std::string_view line) {
        if (line.find("ERROR") != std::string_view::npos)
            _listener.print(std::string(line));
    };
    _test->read_output(print_errors);
    _test->read_errors(print_errors);
    return status;
}

void Supervisor::follow_test() {
    const std::optional<int> status = read_test();
    if (!status)
        return;
    _test.reset();
    if (*status != 0)
        return _listener.print("snort -T " + describe_exit(*status) +
                               "; keeping the old configuration");
    for (const Process &process : _processes)
        if (process.child && process.has_attached)
            process.child->signal(SIGHUP);
    _listener.print("the configuration is good; Snort is reloading it");
}

void Supervisor::start(Process &process) {
    try {
        fs::create_directories(_command.log_folder(_needs, number_of(process)));
        process.child = std::make_unique<Child>(_command.for_process(_needs, number_of(process)));
        process.child->watch_with(_poller);
        process.start_time = steady_now();
        process.has_attached = false;
    } catch (const std::exception &error) {
        give_up(error.what());
    }
}

void Supervisor::read_alerts() {
    for (Process &process : _processes)
        if (process.child)
            read_output(process);
}

void Supervisor::read_output(Process &process) {
    const auto parse = _command.version() == 2 ? parse_snort2_alert : parse_snort3_alert;
    process.child->read_output([&](std::string_view line) {
        if (std::optional<Alert> alert = _needs.reports_alerts ? parse(line) : std::nullopt)
            _listener.alert(std::move(*alert));
        else if (!trimmed(line).empty())
            _listener.print(std::string(line));
    });
}

void Supervisor::read(Process &process) {
    read_output(process);
    process.child->read_errors([&](std::string_view line) {
        if (!trimmed(line).empty())
            _listener.print(std::string(line));
    });
}

void Supervisor::watch(Process &process, const std::vector<Peer> &attached) {
    const size_t threads = std::count_if(attached.begin(), attached.end(), [&](const Peer &peer) {
        return peer.child == number_of(process);
    });
    const Time now = steady_now();
    if (threads == _needs.snorts / _processes.size()) {
        process.has_attached = process.has_ever_attached = true;
        process.absent_since = 0;
    } else if (process.has_attached && process.absent_since == 0) {
        process.absent_since = now;
    } else if (process.has_attached && now - process.absent_since >= absence_limit) {
        _listener.print(name_of(process) + " does not answer; killing it");
        process.child->signal(SIGKILL);
        process.absent_since = now;
    }
}

void Supervisor::bury(Process &process, int status, bool is_fruitless) {
    process.child.reset();
    process.absent_since = 0;
    const std::string death = name_of(process) + " " + describe_exit(status);
    // On a live link, a configuration that was spoilt after the start may yet be mended.
    if (!process.has_attached && !was_killed(status) &&
        !(_needs.is_live && process.has_ever_attached))
        return give_up(death + " before it took any packet");
    _fruitless_deaths = is_fruitless ? _fruitless_deaths + 1 : 0;
    if (_fruitless_deaths == max_fruitless_deaths)
        return give_up(fmt::format("{}, and has died {} times on the same packets", death,
                                   max_fruitless_deaths));

    // One that keeps crashing waits a little longer each time, up to a second.
    const Time now = steady_now();
    const bool was_short = !was_killed(status) && now - process.start_time < 10 * second;
    process.short_lives = was_short ? std::min(process.short_lives + 1, 10U) : 0;
    process.start_time = now + process.short_lives * 100 * millisecond;
    ++_restarts;
    _listener.print(death + "; starting it again");
}

void Supervisor::give_up(const std::string &reason) {
    if (!std::exchange(_has_given_up, true))
        _listener.fail(reason);
}

// A Snort that is attached sees the link close, and flushes its streams as at the end of a file.
void Supervisor::stop() {
    const bool had_given_up = std::exchange(_has_given_up, true);
    _test.reset();
    const Time deadline = steady_now() + exit_time;
    for (Process &process : _processes) {
        const bool has_work = process.child && process.has_attached && process.absent_since == 0;
        while (has_work && !process.child->status() && steady_now() < deadline) {
            uint64_t ticks = 0;
            _poller.wait(millisecond);
            std::ignore = ::read(_ticks.get(), &ticks, sizeof ticks);
            for (Process &any : _processes)
                if (any.child)
                    read(any);
        }
        if (process.child && !process.has_ever_attached && !_needs.is_live && !had_given_up)
            _listener.fail("stopped before " + name_of(process) + " was ready to read the input");
        if (has_work && process.child->status() != 0)
            _listener.fail(name_of(process) +
                           " did not end cleanly, so its last alerts may be missing");
        if (process.child)
            read(process);
        process.child.reset();
    }
}

} // namespace weir::io::snort
