// The one way in which an exchange calls a stage.
#pragma once

#include <fmt/format.h>

#include "proxy/core/client.hh"

namespace weir::proxy {

/// Calls a hook of a stage, and turns an exception into a 500.
template <typename Hook>
Step Exchange::run(size_t hop, Hook hook) {
    const size_t outer = std::exchange(_current, hop);
    Step step = Step::reply(500);
    const auto blame = [&](std::string_view fault) {
        _client.lane.count(Count::stage_faults);
        _client.lane.report(fmt::format("{}: {:?}", _hops[hop].node->name, fault));
    };
    try {
        step = hook(*_hops[hop].stage, _hops[hop].state);
    } catch (const std::exception &fault) {
        blame(fault.what());
    } catch (...) {
        blame("an exception that is no std::exception");
    }
    _current = outer;
    return step;
}

} // namespace weir::proxy
