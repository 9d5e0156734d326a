#pragma once
#include <click/string.hh>
#include <string_view>

namespace runner {

inline constexpr char stdout_name[] = "standard output";

/// Writes everything, even if a signal comes between. If it cannot, the run fails.
bool write_all(int fd, std::string_view bytes, const String &name);
bool print(const String &text);
/// Fails the run for the reason in `errno`.
void fail_to_write(const String &name);

} // namespace runner
