#include "apps/function/function_folder.hh"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace weir::apps {
namespace {

constexpr std::chrono::microseconds longest_pause{250};

void check_events(const Function &function, EventSet offered) {
    for (size_t number = 0; number < event_kind_count; ++number) {
        const auto kind = static_cast<EventKind>(number);
        for (const Hook hook : {Hook::sender, Hook::receiver})
            // A function always gets its own timer events, so ALSO need not list them.
            if (kind != EventKind::timer && function.type.events.meets({kind, hook}) &&
                !offered.meets({kind, hook}))
                throw std::runtime_error(fmt::format(
                    "{}: it needs the event '{}', which ALSO lacks", function.path, name_of(kind)));
    }
}

std::string changes_between(const Functions &before, const Functions &after) {
    std::vector<std::string> changes;
    for (const auto &function : after)
        if (const auto old = named(before, function->name); old != function)
            changes.push_back((old ? "replaced " : "added ") + function->name);
    for (const auto &function : before)
        if (!named(after, function->name))
            changes.push_back("removed " + function->name);
    return changes.empty() ? "changed the order" : fmt::to_string(fmt::join(changes, ", "));
}

} // namespace

FunctionFolder::FunctionFolder(Settings settings)
    : _settings(std::move(settings)), _job(_settings.pause) {
    _functions = load();
}

Functions FunctionFolder::load() const {
    Functions functions = load_functions(_settings.path, _functions);
    for (const auto &function : functions)
        check_events(*function, _settings.named | _settings.also);
    return functions;
}

std::unique_ptr<Subscriber> FunctionFolder::make_chain(const Options &options) {
    const auto report = [this](const Function &function, const char *what, bool first) {
        ++_faults;
        if (first)
            _settings.complain(
                fmt::format("{} threw {:?}; further faults are only counted", function.name, what));
    };
    auto chain = std::make_unique<FunctionChain>(options, _settings.named, report);
    chain->install(chain->prepare(_functions));
    _chains.push_back(chain.get());
    return chain;
}

std::string FunctionFolder::reload() {
    Functions functions = load();
    if (functions == _functions)
        return {};
    std::vector<FunctionChain::Instances> instances;
    instances.reserve(_chains.size());
    for (const FunctionChain *chain : _chains)
        instances.push_back(chain->prepare(functions));

    // The swaps leave the old functions and instances in the local variables, so they are destroyed
    // on this thread and not on a packet thread.
    _job.run([&, installed = false]() mutable {
        if (!std::exchange(installed, true)) {
            for (size_t i = 0; i < _chains.size(); ++i)
                instances[i] = _chains[i]->install(std::move(instances[i]));
            _functions.swap(functions);
        }
        return hand_over();
    });
    for (const FunctionChain::Instances &retired : instances)
        for (const auto &instance : retired)
            instance->flush();
    return changes_between(functions, _functions);
}

/// Returns false if its time ran out first.
bool FunctionFolder::hand_over() {
    const auto deadline = std::chrono::steady_clock::now() + longest_pause;
    for (FunctionChain *chain : _chains)
        while (!chain->hand_over())
            if (std::chrono::steady_clock::now() > deadline)
                return false;
    return true;
}

std::string FunctionFolder::names() const {
    std::string text;
    for (const auto &function : _functions)
        text += function->name + '\n';
    return text;
}

} // namespace weir::apps
