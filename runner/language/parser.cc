#include <click/args.hh>
#include <optional>
#include <set>
#include "diagnostics.hh"
#include "lexer.hh"
#include "limits.hh"
#include "packages.hh"
#include "quoting.hh"
#include "syntax.hh"

namespace runner {
namespace {

/// Parses the statements of the whole configuration or of one compound element.
class Parser {
  public:
    Parser(Lexer &lexer, Compound &body, const Parser *outer)
        : _lexer(lexer), _body(body), _outer(outer) {}

    void statements() {
        while (_lexer.token() && _lexer.token() != "}") {
            if (_lexer.accept(";"))
                continue;
            if (_lexer.accept("elementclass"))
                element_class();
            else if (_lexer.accept("require"))
                require();
            else if (_lexer.accept("define"))
                define();
            else
                chain();
        }
    }

  private:
    Vector<String> argument_list() {
        Vector<String> arguments;
        cp_argvec(_lexer.take_arguments(), arguments);
        return arguments;
    }

    void require() {
        const String where = _lexer.landmark();
        for (String rest : argument_list()) {
            const String requirement = rest;
            String name;
            if (cp_shift_spacevec(rest) != "package" || !StringArg::parse(rest, name) || !name)
                refuse(where, needs_fastclick("requirement " + quoted(requirement)));
            require_package(name, where);
        }
    }

    void define() {
        const String where = _lexer.landmark();
        for (String value : argument_list())
            if (const String variable = cp_shift_spacevec(value))
                _body.definitions.emplace_back(new_variable(variable, where), value);
    }

    String new_variable(const String &written, const String &where) {
        String name = written.substring(1);
        if (!name || written[0] != '$' || skip_word(name.begin(), name.end()) != name.end())
            refuse(where, "expected a variable such as $NAME, not " + quoted(written));
        if (!_variables.insert(name).second)
            refuse(where, written + " is defined twice");
        return name;
    }

    void element_class() {
        const String name = _lexer.expect_name("a class name");
        Class type = class_reference();
        type.name = name;
        _classes[name] = type;
    }

    Class class_reference() {
        if (_lexer.token() == "{")
            return compound();
        const String where = _lexer.landmark();
        return find_class(_lexer.expect_name("a class name or '{'"), where, false);
    }

    Class compound() {
        const String where = _lexer.landmark();
        if (_body.depth == limits::nesting)
            refuse(where,
                   "compound elements are nested more than " + String(limits::nesting) + " deep");
        _lexer.expect("{");
        Compound &body = *_body.nested.emplace_back(std::make_unique<Compound>());
        body.depth = _body.depth + 1;
        Parser inner(_lexer, body, this);
        inner.declare({"input", {}, "", where});
        inner.declare({"output", {}, "", where});
        inner.parameters();
        inner.statements();
        if (!_lexer.accept("}"))
            refuse(where, "this '{' is never closed");
        return {"", nullptr, &body};
    }

    /// `$a, KEYWORD $b |`
    void parameters() {
        Lexer ahead = _lexer;
        if (ahead.at_name())
            ahead.take();
        if (!ahead.token().starts_with("$")) {
            _lexer.accept("|");
            return;
        }
        do {
            const String where = _lexer.landmark();
            if (_body.parameters.size() == limits::parameters)
                refuse(where, "a compound element has more than " + String(limits::parameters) +
                                  " parameters");
            const String keyword = _lexer.at_name() ? _lexer.take() : "";
            if (keyword == "__REST__")
                refuse(where, needs_fastclick("__REST__ parameters"));
            if (!keyword && !_body.parameters.empty() && _body.parameters.back().keyword)
                refuse(where, "positional parameters must come before keywords");
            _body.parameters.push_back({keyword, new_variable(_lexer.take(), where)});
        } while (_lexer.accept(","));
        _lexer.expect("|");
    }

    /// `a [1] -> [0] b -> c`
    void chain() {
        int from = element();
        for (;;) {
            const std::optional<int> output = port();
            const String where = _lexer.landmark();
            if (!output && _lexer.token() != "->")
                return;
            _lexer.expect("->");
            const int input = port().value_or(0);
            const int to = element();
            connect({from, output.value_or(0)}, {to, input}, where);
            from = to;
        }
    }

    std::optional<int> port() {
        if (!_lexer.accept("["))
            return std::nullopt;
        int number = 0;
        if (!BoundedIntArg(0, limits::ports - 1).parse(_lexer.token(), number))
            _lexer.unexpected("a port number below " + String(limits::ports));
        _lexer.take();
        _lexer.expect("]");
        return number;
    }

    void connect(Endpoint from, Endpoint to, const String &where) {
        if (_outer && (from.element == Compound::output || to.element == Compound::input))
            refuse(where, "packets come from 'input' and go to 'output', not the other way");
        const Endpoint known = _body.connections.emplace(from, to).first->second;
        if (known < to || to < known)
            refuse(where, "output " + String(from.port) + " of " +
                              quoted(_body.elements[from.element].name) +
                              " is already connected; use Tee to copy packets");
    }

    /// `name`, `name :: Class(arguments)` or `Class(arguments)`
    int element() {
        Declaration element{"", {}, "", _lexer.landmark()};
        if (_lexer.token() == "{") {
            element.type = compound();
        } else {
            const String word = _lexer.expect_name("an element");
            if (_lexer.accept("::")) {
                element.name = word;
                element.type = class_reference();
            } else if (_lexer.token() == ",") {
                _lexer.unexpected("'::'");
            } else if (const auto known = _indexes.find(word); known != _indexes.end()) {
                if (_lexer.token() == "(")
                    refuse(element.landmark, quoted(word) + " already has its arguments");
                return known->second;
            } else {
                element.type = find_class(word, element.landmark, _lexer.token() != "(");
            }
        }
        if (_lexer.token() == "(")
            element.arguments = _lexer.take_arguments();
        if (!element.name)
            element.name = anonymous_name(element.type);
        return declare(element);
    }

    String anonymous_name(const Class &type) const {
        for (size_t number = _body.elements.size() + 1 - (_outer ? 2 : 0);; ++number)
            if (String name = type.name + "@" + String(number); !_indexes.count(name))
                return name;
    }

    int declare(const Declaration &element) {
        const int index = static_cast<int>(_body.elements.size());
        const String &name = element.name;
        if (const auto [known, added] = _indexes.emplace(name, index); !added)
            refuse(element.landmark, quoted(name) + " is already declared at " +
                                         _body.elements[known->second].landmark);
        if (visible_class(name))
            refuse(element.landmark, quoted(name) + " is a class, so it cannot name an element");
        if (name.find_left('/') >= 0 ||
            view(name).find_first_not_of("0123456789") == std::string::npos)
            refuse(element.landmark, "an element's name cannot be a number or hold a '/'");
        _body.elements.push_back(element);
        return index;
    }

    const Class *visible_class(const String &name) const {
        if (const auto found = _classes.find(name); found != _classes.end())
            return &found->second;
        if (_outer)
            return _outer->visible_class(name);
        const auto found = compiled_classes().find(name);
        return found == compiled_classes().end() ? nullptr : &found->second;
    }

    Class find_class(const String &name, const String &where, bool or_element) const {
        if (const Class *type = visible_class(name))
            return *type;
        for (const char *common :
             {"Queue", "Unqueue", "ToDevice", "Script", "Classifier", "IPFilter", "IPClassifier",
              "CheckIPHeader", "Strip", "Print", "FromDump", "FromDPDKDevice", "ToDPDKDevice",
              "StaticThreadSched"})
            if (name == common)
                refuse(where,
                       needs_fastclick(name) + (name == "FromDump" ? ", or FromCapture" : ""));

        std::vector<String> names = names_in(compiled_classes());
        for (const Parser *parser = this; parser; parser = parser->_outer)
            for (const auto &entry : parser->_classes)
                names.push_back(entry.first);
        if (or_element)
            for (const auto &entry : _indexes)
                names.push_back(entry.first);
        refuse(where,
               String(or_element ? "undeclared element or class " : "unknown element class ") +
                   quoted(name) + suggestion(name, names));
    }

    Lexer &_lexer;
    Compound &_body;
    const Parser *_outer;
    std::map<String, Class> _classes;
    std::map<String, int> _indexes;
    std::set<String> _variables;
};

} // namespace

std::unique_ptr<Compound> parse(const String &text, const String &filename) {
    Lexer lexer(text, filename);
    if (text.length() > limits::config_mib << 20)
        refuse(filename, "larger than the limit of " + String(limits::config_mib) + " MiB");
    auto config = std::make_unique<Compound>();
    Parser(lexer, *config, nullptr).statements();
    if (lexer.token())
        lexer.unexpected("an element");
    return config;
}

std::map<String, Class> &compiled_classes() {
    static std::map<String, Class> classes;
    return classes;
}

Export::Export(const char *name, Element *(*make)()) noexcept {
    compiled_classes()[name] = {name, make, nullptr};
}

} // namespace runner
