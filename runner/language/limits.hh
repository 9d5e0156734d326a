#pragma once

/// docs/runner.md states these.
namespace runner::limits {

constexpr int config_mib = 4;
/// Names and arguments, once compound elements and variables have been expanded.
constexpr int expanded_mib = 16;
/// Of compound elements, and of references within references.
constexpr int nesting = 64;
/// Compound elements count too.
constexpr int elements = 10'000;
/// Of one compound element.
constexpr int parameters = 256;
constexpr int ports = 10'000;

} // namespace runner::limits
