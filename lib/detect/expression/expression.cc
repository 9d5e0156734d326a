#include "detect/expression/expression.hh"

namespace weir::detect {
namespace {

using namespace expression;
using Kind = Tree::Kind;

/// A range that a field must lie in. Without a field, nothing is known.
struct Bound {
    const Field *field = nullptr;
    Interval<uint64_t> keys{};

    /// How useful the bound is as a guard. A field with few values, such as `proto`, seldom tells
    /// apart the filters on one event.
    int worth() const { return !field ? 0 : field->max <= UINT8_MAX ? 1 : 2; }
};

Bound bound_of(const Test &test) {
    if (const auto *number = std::get_if<NumberTest>(&test); number && !number->negated) {
        const auto [low, high] = number->values.hull();
        return {number->operand.field, {low, std::max(low, std::min(high, absent - 1))}};
    }
    if (const auto *address = std::get_if<AddressTest>(&test); address && !address->negated) {
        const auto [low, high] = address->hosts.hull();
        return {address->field, {key_of(low), key_of(high)}};
    }
    return {};
}

Bound bound_of(const Tree &tree) {
    if (tree.kind == Kind::test)
        return bound_of(tree.test);
    if (tree.kind == Kind::negation)
        return {};

    Bound bound = bound_of(tree.parts.front());
    for (size_t i = 1; i < tree.parts.size(); ++i) {
        const Bound next = bound_of(tree.parts[i]);
        auto &[low, high] = bound.keys;
        if (tree.kind == Kind::any) {
            if (next.field != bound.field)
                return {};
            bound.keys = {std::min(low, next.keys.low), std::max(high, next.keys.high)};
        } else if (next.field != bound.field) {
            bound = next.worth() > bound.worth() ? next : bound;
        } else if (next.keys.low <= high && low <= next.keys.high) {
            bound.keys = {std::max(low, next.keys.low), std::min(high, next.keys.high)};
        }
    }
    return bound;
}

} // namespace

Expression::Expression(std::string_view text, const Environment &environment) {
    Tree tree = parse(text, environment);
    if (const Bound bound = bound_of(tree); bound.field)
        _guard = {bound.field->key, bound.keys.low, bound.keys.high};
    _first = compile(tree, yes, no);
}

// The parts are compiled from last to first, so that each knows where the next one starts.
int32_t Expression::compile(Tree &tree, int32_t if_true, int32_t if_false) {
    if (tree.kind == Kind::test) {
        _steps.push_back({std::move(tree.test), if_true, if_false});
        return static_cast<int32_t>(_steps.size() - 1);
    }
    if (tree.kind == Kind::negation)
        std::swap(if_true, if_false);
    int32_t &next = tree.kind == Kind::any ? if_false : if_true;
    for (auto part = tree.parts.rbegin(); part != tree.parts.rend(); ++part)
        next = compile(*part, if_true, if_false);
    return next;
}

bool Expression::holds(const Subject &subject) const {
    int32_t next = _first;
    while (next >= 0) {
        const Step &step = _steps[next];
        const bool passed =
            std::visit([&](const auto &test) { return test.passes(subject); }, step.test);
        next = passed ? step.if_passed : step.if_failed;
    }
    return next == yes;
}

} // namespace weir::detect
