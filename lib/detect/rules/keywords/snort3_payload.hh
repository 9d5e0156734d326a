// What Snort 3's `pkt_data` means in HTTP, where it holds a body and never a head.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

/// Moves the raw steps of a Snort 3 rule for HTTP to the body that they read. Call it before the
/// steps are linked.
void move_payload_to_body(RuleDraft &draft);

} // namespace weir::detect::rules
