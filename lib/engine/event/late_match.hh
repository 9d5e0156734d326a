// A match that could be known only after its bytes had been forwarded.
#pragma once

#include "weir/control.hh"

namespace weir::engine {

/// The detail of an alert whose match depends on what follows it, as `$` and `\b` do, and whose
/// bytes had all gone to their receiver before that arrived.
struct LateMatch final : Detail {};

/// Whether the verdicts so far keep what an alert is about from its receiver.
inline bool is_blocked(const Event &alert, const Control &control) {
    return control.dropping() && !alert.detail_as<LateMatch>();
}

} // namespace weir::engine
