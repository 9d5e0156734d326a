// The leaves of an expression: each asks one thing of an event.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "detect/expression/literal.hh"
#include "weir/plan.hh"

namespace weir::detect::expression {

/// What an expression is asked about.
struct Subject {
    const Event &event;
    const Control &control;
    const std::vector<NodeId> &peers; ///< by `Operand::peer`
};

/// A built-in field, or one that another subscriber describes.
struct Operand {
    const Field *field = nullptr;
    size_t peer = 0;
    std::string name;                        ///< without the element's name
    std::optional<Type> described_type = {}; ///< if the other subscriber declares it

    /// Empty if only the values that it is compared with can show it.
    std::optional<Type> type() const { return field ? field->type : described_type; }

    /// Returns `absent` if the event lacks the field, or if the field is text. A flag is 0 or 1.
    uint64_t number(const Subject &subject) const {
        if (!field)
            return described_number(subject);
        if (field->key)
            return field->key(subject.event);
        // Only `flow_id` has no `key` function among the built-in numbers, since the event does not
        // hold it.
        return subject.event.flow ? subject.control.flow_id() : absent;
    }
    std::optional<std::string> text(const Subject &subject) const;

  private:
    uint64_t described_number(const Subject &subject) const;
};

// A test of a field that the event lacks is false, even if it is `negated`.

struct NumberTest {
    Operand operand;
    IntervalSet<uint64_t> values;
    bool negated = false;

    bool passes(const Subject &subject) const {
        const uint64_t value = operand.number(subject);
        return value != absent && values.has(value) != negated;
    }
};

struct AddressTest {
    const Field *field;
    IntervalSet<IpNumber> hosts;
    bool negated = false;

    bool passes(const Subject &subject) const;
};

struct TextTest {
    Operand operand;
    std::vector<std::string> texts; ///< sorted, and in lower case
    bool negated = false;
    bool partial = false; ///< it need only contain the one text

    bool passes(const Subject &subject) const;
};

/// Compares two fields.
struct PairTest {
    Operand left;
    Operand right;
    bool if_less;
    bool if_equal;
    bool if_greater;

    bool passes(const Subject &subject) const;
};

using Test = std::variant<NumberTest, AddressTest, TextTest, PairTest>;

} // namespace weir::detect::expression
