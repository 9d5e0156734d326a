#include <click/args.hh>
#include <algorithm>
#include "diagnostics.hh"
#include "limits.hh"
#include "variables.hh"

namespace runner {
namespace {

/// Copies the body of each compound element into one netlist, then removes the junctions: the
/// `input` and `output` pseudo-elements that connect a body to the graph around it.
class Flattener {
  public:
    explicit Flattener(Unset unset) : _variables(unset) {}

    Netlist run(const Compound &config, const Assignments &command_line) {
        Scope globals;
        for (const auto &[name, value] : config.definitions)
            globals.values[name] = {value, false};
        for (const auto &[name, assignment] : command_line)
            globals.values[name] = {assignment.value, true};
        copy(config, "", globals, 0);
        check_junctions();
        _variables.refuse_unused(command_line, config);
        return without_junctions();
    }

  private:
    void copy(const Compound &body, const String &prefix, const Scope &scope, int nesting) {
        const int first = size();
        for (Declaration element : body.elements) {
            element.name = prefix + element.name;
            const String where = element.where();
            const bool counts = element.type.make || element.type.compound;
            if (counts && ++_count > limits::elements)
                refuse(element.landmark, "more than " + String(limits::elements) + " elements");
            _variables.charge(element.name.length(), where);
            element.arguments = _variables.expand(element.arguments, scope, where);
            _all.elements.push_back(element);
        }
        _variables.charge(body.connections.size() * sizeof(Connections::value_type), "weir");
        for (const auto &[from, to] : body.connections)
            _all.connections[{first + from.element, from.port}] = {first + to.element, to.port};
        for (int index = first, last = size(); index < last; ++index)
            if (_all.elements[index].type.compound)
                instantiate(index, scope, nesting + 1);
    }

    void instantiate(int index, const Scope &user, int nesting) {
        const Declaration element = _all.elements[index];
        const Compound &body = *element.type.compound;
        if (nesting > limits::nesting)
            refuse(element.landmark,
                   "compound elements are nested more than " + String(limits::nesting) + " deep");

        // A body sees the variables of the place where it was written.
        Scope scope{&user, body.depth, bind_parameters(element)};
        while (scope.outer->depth >= body.depth)
            scope.outer = scope.outer->outer;
        for (const auto &[name, value] : body.definitions)
            scope.values[name] = {_variables.expand(value, scope, element.where()), true};

        _junctions[index] = {size() + Compound::input, index, "input"};
        _junctions[size() + Compound::output] = {index, index, "output"};
        copy(body, element.name + "/", scope, nesting);
    }

    static std::map<String, Scope::Value> bind_parameters(const Declaration &element) {
        const auto &parameters = element.type.compound->parameters;
        Vector<String> arguments;
        cp_argvec(element.arguments, arguments);
        std::map<String, Scope::Value> values;
        int position = 0;
        for (const auto &[keyword, variable] : parameters) {
            if (keyword)
                break;
            if (position == arguments.size())
                refuse(element.where(), "no argument for $" + variable);
            values[variable] = {arguments[position++], true};
        }

        Vector<String> rest;
        while (position < arguments.size())
            rest.push_back(arguments[position++]);
        Reporter errors(element.where());
        Args args(rest, &errors);
        for (const auto &[keyword, variable] : parameters)
            if (keyword) {
                values[variable].lenient = true;
                args.read_m(keyword.c_str(), AnyArg(), values[variable].text);
            }
        if (args.complete() < 0)
            throw Refusal{};
        return values;
    }

    /// Each port of a compound element must be connected both inside and outside.
    void check_junctions() const {
        std::map<int, std::set<int>> entering, leaving;
        for (const auto &[from, to] : _all.connections) {
            leaving[from.element].insert(from.port);
            entering[to.element].insert(to.port);
        }
        for (const auto &[entrance, junction] : _junctions) {
            const std::set<int> &in = entering[entrance], &out = leaving[junction.exit];
            const bool is_input = entrance == junction.owner;
            for (int port = 0; port < static_cast<int>(std::max(in.size(), out.size())); ++port)
                if (!in.count(port) || !out.count(port))
                    refuse(_all.elements[junction.owner].where(),
                           String(junction.side) + " " + String(port) + " is not connected" +
                               ((is_input ? in : out).count(port) ? " inside" : ""));
        }
    }

    /// Follows a connection through junctions to a real element.
    Endpoint destination(Endpoint to) {
        std::vector<Endpoint *> path;
        for (auto junction = _junctions.find(to.element); junction != _junctions.end();
             junction = _junctions.find(to.element)) {
            path.push_back(&_all.connections.at({junction->second.exit, to.port}));
            to = *path.back();
            if (path.size() > _all.connections.size())
                refuse(_all.elements[junction->second.owner].where(), "is part of a loop");
        }
        for (Endpoint *shortcut : path)
            *shortcut = to;
        return to;
    }

    Netlist without_junctions() {
        Netlist flat;
        std::vector<int> indexes;
        for (const Declaration &element : _all.elements) {
            indexes.push_back(static_cast<int>(flat.elements.size()));
            if (element.type.make)
                flat.elements.push_back(element);
        }
        for (const auto &[from, next] : _all.connections)
            if (_all.elements[from.element].type.make) {
                const Endpoint to = destination(next);
                flat.connections[{indexes[from.element], from.port}] = {indexes[to.element],
                                                                        to.port};
            }
        return flat;
    }

    int size() const { return static_cast<int>(_all.elements.size()); }

    /// What enters a junction on some port leaves `exit` on the same port.
    struct Junction {
        int exit;
        int owner; ///< the compound element
        const char *side;
    };

    Netlist _all;
    std::map<int, Junction> _junctions;
    Variables _variables;
    int _count = 0;
};

} // namespace

Netlist flatten(const Compound &config, const Assignments &command_line, Unset unset) {
    return Flattener(unset).run(config, command_line);
}

} // namespace runner
