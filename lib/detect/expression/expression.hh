// A condition on an event. docs/expressions.md has the language.
#pragma once

#include "detect/expression/parser.hh"

namespace weir::detect {

/// A list of tests, each of which names the next one to make. It is immutable.
class Expression {
  public:
    /// Throws `std::invalid_argument`.
    Expression(std::string_view text, const expression::Environment &environment);

    bool holds(const expression::Subject &subject) const;
    /// A quick test that passes every event for which the expression holds, and perhaps others.
    const Guard &guard() const { return _guard; }

  private:
    static constexpr int32_t yes = -1;
    static constexpr int32_t no = -2;

    struct Step {
        expression::Test test;
        int32_t if_passed;
        int32_t if_failed;
    };

    /// Adds the steps of `tree`, and returns the first to take.
    int32_t compile(expression::Tree &tree, int32_t if_true, int32_t if_false);

    std::vector<Step> _steps;
    int32_t _first = no;
    Guard _guard;
};

} // namespace weir::detect
