// Reads an expression, and checks its names and types.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "detect/expression/test.hh"
#include "weir/schema.hh"

namespace weir::detect::expression {

constexpr size_t max_length = 1 << 20;
constexpr unsigned max_nesting = 64;

/// What an expression can refer to.
struct Environment {
    struct Peer {
        size_t number; ///< its place in `Subject::peers`
        std::vector<std::string> fields;
        const Schema *schema = nullptr; ///< null if the types of the fields are not declared
    };
    /// Finds the element in `NAME.field`, or throws.
    std::function<Peer(const std::string &name)> peer;
    /// The built-in event that will be tested, if it does not come through a filter.
    std::optional<EventKind> kind;
    /// Whether the chain follows TCP states.
    bool tracks_tcp = true;
};

struct Tree {
    enum class Kind : uint8_t { test, all, any, negation };
    Kind kind;
    std::vector<Tree> parts;
    Test test = {};
};

/// Throws `std::invalid_argument`.
Tree parse(std::string_view text, const Environment &environment);

} // namespace weir::detect::expression
