#include "detect/expression/parser.hh"

#include <cctype>

#include "base/spelling.hh"
#include "base/text_file.hh"

namespace weir::detect::expression {
namespace {

using Kind = Tree::Kind;

struct Relation {
    std::string_view sign;
    bool if_less;
    bool if_equal;
    bool if_greater;

    bool orders() const { return if_less != if_greater; }
};
constexpr Relation relations[] = {{"==", false, true, false}, {"!=", true, false, true},
                                  {"<", true, false, false},  {"<=", true, true, false},
                                  {">", false, false, true},  {">=", false, true, true}};

/// A value, or with `last`, a range of them.
struct Item {
    Token first;
    std::optional<Token> last = {};
};

Tree leaf(Test test) {
    return {Kind::test, {}, std::move(test)};
}

bool ends_with(std::string_view text, std::string_view end) {
    return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

bool is_numeric(const Token &token) {
    const std::string word = lower_case(token.text);
    return token.kind == Token::Kind::word &&
           (std::isdigit(static_cast<unsigned char>(word[0])) || word == "true" || word == "false");
}

/// Parses a value for the operand. A field that another element describes may have no declared type,
/// which is then inferred from the field's name and from the value.
uint64_t number_for(const Operand &operand, const Token &token) {
    if (operand.field)
        return value_of(token, *operand.field);
    if (operand.described_type && !is_numeric(token))
        refuse("'{}' is {}, and {} is not", operand.name, name_of(*operand.described_type),
               token.shown());
    if (is_duration(token)) {
        if (!ends_with(operand.name, "_us") || duration_of(token) % microsecond != 0)
            refuse("'{}' cannot be {}: only a field that ends in _us takes a duration, in whole "
                   "microseconds",
                   operand.name, token.shown());
        return duration_of(token) / microsecond;
    }
    const bool is_flag = is_numeric(token) && !std::isdigit(token.text[0]);
    return is_flag ? flag_of(token) : number_of(token);
}

template <typename T, typename Read>
IntervalSet<T> set_of(const std::vector<Item> &items, Read &&read) {
    std::vector<Interval<T>> intervals;
    for (const Item &item : items) {
        intervals.push_back({read(item.first).low, read(item.last.value_or(item.first)).high});
        if (intervals.back().high < intervals.back().low)
            refuse("the range from {} is empty", item.first.shown());
    }
    return IntervalSet<T>(std::move(intervals));
}

Test membership(const Operand &operand, const std::vector<Item> &items, bool negated) {
    const Field *field = operand.field;
    if (field && field->type == Type::address)
        return AddressTest{field, set_of<IpNumber>(items, hosts_of), negated};
    if (operand.type() ? operand.type() != Type::text : is_numeric(items.front().first)) {
        const auto read = [&](const Token &token) {
            const uint64_t value = number_for(operand, token);
            return Interval<uint64_t>{value, value};
        };
        return NumberTest{operand, set_of<uint64_t>(items, read), negated};
    }
    TextTest test{operand, {}, negated};
    for (const Item &item : items) {
        if (item.last)
            refuse("'{}' is text, which has no ranges", operand.name);
        test.texts.push_back(lower_case(item.first.text));
    }
    std::sort(test.texts.begin(), test.texts.end());
    return test;
}

void check_order(const Operand &operand, const Relation &relation) {
    const Type type = operand.type().value_or(Type::number);
    if (relation.orders() && type != Type::number && type != Type::duration)
        refuse("'{}' is {}, which has no '{}'; use ==, != or in", operand.name, name_of(type),
               relation.sign);
}

Test comparison(const Operand &operand, const Relation &relation, const Token &token) {
    check_order(operand, relation);
    if (!relation.orders())
        return membership(operand, {{token}}, !relation.if_equal);
    const uint64_t value = number_for(operand, token);
    const uint64_t step = relation.if_equal ? 0 : 1;
    if (relation.if_less && value < step)
        refuse("'{}' is never below 0", operand.name);
    const Interval<uint64_t> range = relation.if_less ? Interval<uint64_t>{0, value - step}
                                                      : Interval<uint64_t>{value + step, absent};
    return NumberTest{operand, IntervalSet<uint64_t>({range})};
}

Test comparison(const Operand &left, const Relation &relation, const Operand &right) {
    const auto type_of = [](const Operand &of) { return of.type().value_or(Type::number); };
    const bool same_names =
        type_of(left) != Type::choice || (right.field && left.field->names == right.field->names);
    if (type_of(left) != type_of(right) || type_of(left) == Type::text || !same_names)
        refuse("cannot compare '{}', {}, with '{}', {}", left.name, name_of(type_of(left)),
               right.name, name_of(type_of(right)));
    check_order(left, relation);
    return PairTest{left, right, relation.if_less, relation.if_equal, relation.if_greater};
}

class Parser {
  public:
    Parser(std::string_view text, const Environment &environment)
        : _tokens(text), _environment(environment) {}

    Tree whole() {
        Tree tree = disjunction();
        if (_tokens.peek().kind != Token::Kind::end)
            refuse("expected 'and', 'or' or the end, not {}", _tokens.peek().shown());
        return tree;
    }

  private:
    Tree disjunction() { return series(Kind::any, "or", "||", &Parser::conjunction); }
    Tree conjunction() { return series(Kind::all, "and", "&&", &Parser::factor); }

    Tree series(Kind kind, std::string_view word, std::string_view sign, Tree (Parser::*part)()) {
        Tree tree{kind, {}};
        do
            tree.parts.push_back((this->*part)());
        while (_tokens.accept(word) || _tokens.accept(sign));
        return tree.parts.size() == 1 ? std::move(tree.parts.front()) : std::move(tree);
    }

    Tree factor() {
        const bool negates = _tokens.accept("not") || _tokens.accept("!");
        if (!negates && !_tokens.accept("("))
            return condition();
        if (++_nesting > max_nesting)
            refuse("parentheses and 'not' nest more than {} deep", max_nesting);
        Tree tree{Kind::negation, {}};
        if (negates) {
            tree.parts.push_back(factor());
        } else {
            tree = disjunction();
            _tokens.expect(")");
        }
        --_nesting;
        return tree;
    }

    /// `ip` and `port` stand for either end, and under `!=` or `not in`, for both.
    Tree condition() {
        const Token name = _tokens.take();
        const std::string lower = lower_case(name.text);
        if (name.kind != Token::Kind::word || (lower != "ip" && lower != "port"))
            return leaf(test_of(operand(name)));

        const std::string next = lower_case(_tokens.peek().text);
        Tree tree{next == "!=" || next == "not" ? Kind::all : Kind::any, {}};
        const Tokens rest = _tokens;
        for (const char *end : {"client_", "server_"}) {
            _tokens = rest;
            tree.parts.push_back(leaf(test_of({field_named(end + lower), 0, lower})));
        }
        return tree;
    }

    Test test_of(const Operand &left) {
        for (const Relation &relation : relations) {
            if (!_tokens.accept(relation.sign))
                continue;
            const Token right = value();
            return names_field(right, left) ? comparison(left, relation, operand(right))
                                            : comparison(left, relation, right);
        }
        const bool negated = _tokens.accept("not");
        if (_tokens.accept("in"))
            return membership(left, items(), negated);
        if (_tokens.accept("contains")) {
            if (const Type type = left.type().value_or(Type::text); type != Type::text)
                refuse("'contains' is for text, and '{}' is {}", left.name, name_of(type));
            return TextTest{left, {lower_case(value().text)}, negated, true};
        }
        if (_tokens.accept("="))
            refuse("write '==' to compare '{}'", left.name);
        if (negated || left.type().value_or(Type::flag) != Type::flag)
            refuse("expected a comparison or 'in' after '{}', not {}", left.name,
                   _tokens.peek().shown());
        return NumberTest{left, IntervalSet<uint64_t>({{1, absent}})};
    }

    std::vector<Item> items() {
        const bool several = _tokens.accept("{");
        std::vector<Item> items;
        do {
            items.push_back({value()});
            if (_tokens.accept(".."))
                items.back().last = value();
        } while (several && _tokens.accept(","));
        if (several)
            _tokens.expect("}");
        return items;
    }

    Token value() {
        const Token token = _tokens.take();
        if (token.kind != Token::Kind::word && token.kind != Token::Kind::quoted)
            refuse("expected a value, not {}", token.shown());
        return token;
    }

    /// Whether a token on the right of `left` names a field. If it is also the name of one of
    /// `left`'s values, it is taken for that value.
    static bool names_field(const Token &token, const Operand &left) {
        const std::string lower = lower_case(token.text);
        if (token.kind != Token::Kind::word || is_numeric(token))
            return false;
        if (left.field) {
            const Names &names = left.field->names;
            if (left.field->type == Type::text ||
                std::any_of(names.begin(), names.end(),
                            [&](auto &at) { return at.first == lower; }))
                return false;
        }
        return field_named(lower) ||
               (lower.find('.') != std::string::npos && lower.find(':') == std::string::npos);
    }

    Operand operand(const Token &token) const {
        if (token.kind != Token::Kind::word || is_numeric(token))
            refuse("expected a field, not {}", token.shown());
        if (const size_t dot = token.text.find('.'); dot != std::string_view::npos)
            return described(std::string(token.text.substr(0, dot)), token.text.substr(dot + 1));

        const Field *field = field_named(lower_case(token.text));
        if (!field) {
            std::vector<std::string_view> names = {"ip", "port"};
            for (const Field &known : all_fields())
                names.push_back(known.name);
            refuse("unknown field {}{}", token.shown(), suggestion(token.text, names));
        }
        check_presence(*field);
        return {field, 0, std::string(field->name)};
    }

    Operand described(const std::string &element, std::string_view name) const {
        const auto [number, fields, schema] = _environment.peer(element);
        if (fields.empty())
            refuse("'{}' has no fields", element);
        if (std::find(fields.begin(), fields.end(), name) == fields.end()) {
            const std::string hint = suggestion(name, {fields.begin(), fields.end()});
            refuse("'{}' has no field {}{}", element, Token{Token::Kind::word, name}.shown(),
                   hint.empty() ? fmt::format("; it has {}", fmt::join(fields, ", ")) : hint);
        }
        Operand operand{nullptr, number, std::string(name)};
        if (const FieldSpec *declared = schema ? schema->find_field(name) : nullptr)
            operand.described_type = declared->type == FieldType::number ? Type::number
                                     : declared->type == FieldType::flag ? Type::flag
                                                                         : Type::text;
        return operand;
    }

    void check_presence(const Field &field) const {
        const std::optional<EventKind> kind = _environment.kind;
        const bool is_of_alerts = field.name == "signature_id" || field.name == "severity";
        if (kind && ((!field.only.empty() && !field.only.meets(*kind)) || is_of_alerts))
            refuse("'{}' events have no '{}'", weir::name_of(*kind), field.name);
        if (!_environment.tracks_tcp && field.names == field_named("client_state")->names)
            refuse("'{}' needs a TCPTracker or a TCPReassembler in the chain", field.name);
    }

    Tokens _tokens;
    const Environment &_environment;
    unsigned _nesting = 0;
};

} // namespace

Tree parse(std::string_view text, const Environment &environment) {
    if (text.size() > max_length)
        refuse("the expression is longer than {} bytes", max_length);
    return Parser(text, environment).whole();
}

} // namespace weir::detect::expression
