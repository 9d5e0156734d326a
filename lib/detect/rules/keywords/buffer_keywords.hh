// The buffers that an option of Snort 2 or Suricata may name for itself.
#pragma once

#include "detect/rules/keywords/draft.hh"

namespace weir::detect::rules {

/// The buffer of a modifier of `content`, such as `http_uri`.
BufferChoice modified_buffer(RuleDraft &draft, std::string_view name);
/// The buffer of a flag of `pcre`, if it names one.
std::optional<BufferChoice> buffer_of_flag(RuleDraft &draft, char flag);

} // namespace weir::detect::rules
