#include <click/config.h>
#include "reloader.hh"
#include <csignal>
#include <utility>
#include "../base/support.hh"
#include "base/process/threads.hh"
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

    if (_work.valid()) {
        if (_work.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return;
        commit(_work.get());
    }
    const unsigned now = hangups;
    const bool signalled = std::exchange(_hangups_seen, now) != now;
    if (!_requested.exchange(false) && !signalled)
        return;
    try {
        const SignalShield shield;
        _work = std::async(std::launch::async, [this] { return prepare(); });
    } catch (const std::system_error &error) {
        ++_failures;
        click_chatter("cannot start a thread to reload: %s", error.what());
    }
}

/// Runs on a thread that Click does not know, so even error messages are deferred to `commit`.
std::vector<Reloader::Step> Reloader::prepare() {
    leave_pinned_core();
    std::vector<Step> steps;
    for (EventElement *element : _elements) {
        try {
            if (std::function<void()> commit = element->reload())
                steps.push_back({element, std::move(commit)});
        } catch (const std::exception &) {
            steps.push_back(
                {element, [error = std::current_exception()] { std::rethrow_exception(error); }});
        }
    }
    return steps;
}

void Reloader::commit(const std::vector<Step> &steps) {
    for (const Step &step : steps) {
        with_engines_still([&] {
            try {
                step.commit();
            } catch (const std::exception &error) {
                ++_failures;
                click_chatter("%s: %s; keeping the old file", step.element->name().c_str(),
                              error.what());
            }
        });
    }
    ++_reloads;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirReloader)
