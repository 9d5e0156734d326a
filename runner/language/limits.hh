#pragma once

/// The limits of the configuration language. docs/runner.md states them for users.
namespace runner::limits {

constexpr int config_mib = 4;
/// The total size of names and arguments, once compound elements and variables have been expanded.
constexpr int expanded_mib = 16;
/// The deepest nesting of compound elements, and of references within references.
constexpr int nesting = 64;
/// The most elements in a graph, compound elements included.
constexpr int elements = 10'000;
/// The most parameters of one compound element.
constexpr int parameters = 256;
constexpr int ports = 10'000;

} // namespace runner::limits
