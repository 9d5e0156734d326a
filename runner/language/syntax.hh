#pragma once
// A configuration as written, and as flattened for building.
#include <click/string.hh>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace runner {

struct Compound;

/// An element's class: a compiled one or a compound.
struct Class {
    String name;
    std::function<Element *()> make;
    const Compound *compound = nullptr;
};

struct Declaration {
    String name;
    Class type;
    String arguments;
    String landmark;

    /// The start of a message about this element.
    String where() const { return landmark + ": " + name + (type.name ? " :: " + type.name : ""); }
};

struct Endpoint {
    int element;
    int port;

    bool operator<(const Endpoint &other) const {
        return element != other.element ? element < other.element : port < other.port;
    }
};

/// From each output to the input that it pushes to.
using Connections = std::map<Endpoint, Endpoint>;

struct Netlist {
    std::vector<Declaration> elements;
    Connections connections;
};

/// The body of an `elementclass`, or the whole configuration.
struct Compound : Netlist {
    /// In a body, these are the first two elements.
    static constexpr int input = 0, output = 1;

    struct Parameter {
        String keyword; ///< empty if positional
        String variable;
    };

    int depth = 0; ///< how many bodies enclose this one's statements
    std::vector<Parameter> parameters;
    std::vector<std::pair<String, String>> definitions;
    std::vector<std::unique_ptr<Compound>> nested;
};

/// A `NAME=value` from the command line.
struct Assignment {
    String value;
    bool may_be_unused = false;
};
using Assignments = std::map<String, Assignment>;

/// What becomes of a variable that has no value.
enum class Unset : bool { refuse, keep };

/// These throw `Refusal`.
std::unique_ptr<Compound> parse(const String &text, const String &filename);
/// Expands variables and compound elements. Elements keep the order that Click gives them.
Netlist flatten(const Compound &config, const Assignments &command_line,
                Unset unset = Unset::refuse);

/// The classes that `EXPORT_ELEMENT` and packages have made known.
std::map<String, Class> &compiled_classes();

} // namespace runner
