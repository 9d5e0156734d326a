#include <click/config.h>
#include "reloader.hh"
#include <csignal>
#include <utility>
#include "base/process/threads.hh"
#include "support.hh"
CLICK_DECLS

namespace weir::host {
namespace {

std::atomic<unsigned> hangups;

/// Installs a SIGHUP handler, since Click lets that signal end the process. A handler that a Script
/// element has installed is left in place.
void catch_hangups() {
    struct sigaction action {};
    sigaction(SIGHUP, nullptr, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
        return;
    action = {};
    action.sa_handler = [](int) { ++hangups; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGHUP, &action, nullptr);
}

} // namespace

Reloader::Reloader() : _hangups_seen(hangups) {
    catch_hangups();
}

void Reloader::poll() {
    // Try again at the first poll, since a Script in the replaced graph may have held SIGHUP.
    if (!std::exchange(_polled, true))
        catch_hangups();

    const std::unique_lock lock(_mutex, std::try_to_lock);
    if (!lock || !finish(std::chrono::seconds(0), nullptr))
        return;
    const unsigned now = hangups;
    const bool signalled = std::exchange(_hangups_seen, now) != now;
    if (_requested.exchange(false) || signalled)
        start(_jobs);
}

int Reloader::load(Job job, bool is_live, ErrorHandler *errh) {
    // The caller's thread may have packets to handle.
    const Span patience = is_live ? Span(poll_msec) : std::chrono::hours(24);
    const std::lock_guard lock(_mutex);
    if (!finish(patience, nullptr))
        return errh->error("another file is still being loaded; try again");
    const uint64_t failures = _failures;
    start({std::move(job)});
    finish(patience, errh);
    return _failures == failures ? 0 : -EINVAL;
}

void Reloader::start(std::vector<Job> jobs) {
    try {
        const SignalShield shield;
        _work = std::async(std::launch::async, prepare, std::move(jobs));
    } catch (const std::system_error &error) {
        ++_failures;
        click_chatter("cannot start a thread to reload: %s", error.what());
    }
}

/// Runs on a thread that Click does not know, so even error messages are deferred to `finish`.
std::vector<Reloader::Step> Reloader::prepare(const std::vector<Job> &jobs) {
    leave_pinned_core();
    std::vector<Step> steps;
    for (const auto &[element, load] : jobs) {
        try {
            if (std::function<void()> commit = load())
                steps.push_back({element, std::move(commit)});
        } catch (const std::exception &) {
            steps.push_back(
                {element, [error = std::current_exception()] { std::rethrow_exception(error); }});
        }
    }
    return steps;
}

/// Completes the work in progress, if that is ready in time. Returns whether none is left. Errors go
/// to `errh`, or without one to standard error.
bool Reloader::finish(Span patience, ErrorHandler *errh) {
    if (!_work.valid())
        return true;
    if (_work.wait_for(patience) != std::future_status::ready)
        return false;
    for (const Step &step : _work.get()) {
        with_engines_still([&] {
            try {
                step.commit();
            } catch (const std::exception &error) {
                ++_failures;
                if (errh)
                    errh->error("%s; keeping the old file", error.what());
                else
                    click_chatter("%s: %s; keeping the old file", step.element->name().c_str(),
                                  error.what());
            }
        });
    }
    ++_reloads;
    return true;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirReloader)
