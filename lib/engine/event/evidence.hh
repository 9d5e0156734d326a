// What comes with an alert, for those who must judge it.
#pragma once

#include "weir/control.hh"
#include "weir/schema.hh"

namespace weir::engine {

/// The detail of an alert. It lives in the dispatcher's arena, as does all that it points to.
struct Evidence final : Detail {
    /// The most bytes that `payload` has.
    static constexpr size_t max_payload = 4096;

    /// The transaction in which the rule matched, with its schema set; null if there is none.
    const Transaction *transaction = nullptr;
    /// The bytes of the datagram or the stream around the match.
    Bytes payload;
    bool is_of_stream = false; ///< `payload` comes from a reassembled stream
    /// The match depends on what follows it, as `$` and `\b` do, and its bytes had all gone to
    /// their receiver before that arrived.
    bool is_late = false;
};

/// Whether the verdicts so far keep what an alert is about from its receiver.
inline bool is_blocked(const Event &alert, const Control &control) {
    const auto *evidence = alert.detail_as<Evidence>();
    return control.dropping() && !(evidence && evidence->is_late);
}

} // namespace weir::engine
