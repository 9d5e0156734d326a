#include "variables.hh"
#include "diagnostics.hh"
#include "limits.hh"
#include "quoting.hh"

namespace runner {
namespace {

/// Click stops expanding after this many levels of variables whose values name other variables.
constexpr int max_indirections = 10;

[[noreturn]] void refuse_undefined(const String &name, const Scope &scope, const String &where) {
    std::vector<String> names;
    for (const Scope *visible = &scope; visible; visible = visible->outer)
        for (const auto &entry : visible->values)
            names.push_back(entry.first);
    const String similar = nearest(name, names);
    refuse(where, "$" + name + " is not set; pass " + name + "=... on the command line" +
                      (similar ? " (there is a $" + similar + ")" : ""));
}

} // namespace

String Variables::expand(const String &text, const Scope &scope, const String &where) {
    return expand({text, false}, scope, where, 0);
}

String Variables::expand(const Scope::Value &value, const Scope &scope, const String &where,
                         int depth) {
    charge(value.text.length() + 1, where);
    if (depth > max_indirections)
        return value.text;
    const Resolver resolver = [&](const Reference &reference) {
        return resolve(reference, value.lenient, scope, where, depth);
    };
    String result = runner::expand(value.text, resolver, where);
    // Click would keep such a text unexpanded, `$` included, so the runner refuses it.
    if (value.text && !result && !value.lenient)
        refuse(where, quoted(value.text) + " expands to nothing; give it a value, or quote it");
    charge(std::max(result.length() - value.text.length(), 0), where);
    return result;
}

String Variables::expand_variable(const String &name, const Scope::Value &value, const Scope &scope,
                                  const String &where, int depth) {
    if (value.lenient)
        return expand(value, scope, where, depth);
    if (!_open.insert(&value).second)
        refuse(where, "$" + name + " is defined in terms of itself");
    String result = expand(value, scope, where, depth);
    _open.erase(&value);
    return result;
}

std::optional<String> Variables::resolve(const Reference &reference, bool lenient,
                                         const Scope &scope, const String &where, int depth) {
    const char *end = reference.name.end();
    const char *name_end = skip_word(reference.name.begin(), end);
    const bool has_default = reference.bracket == '{' && name_end < end && *name_end == '-';
    if (name_end < end && !has_default) {
        if (reference.bracket == '{' && !lenient)
            refuse(where, "expected ${NAME} or ${NAME-default}, not " +
                              quoted("${" + reference.name + "}"));
        return std::nullopt;
    }

    const String name(reference.name.begin(), name_end);
    _used.insert(name);
    for (const Scope *visible = &scope; visible; visible = visible->outer)
        if (const auto found = visible->values.find(name); found != visible->values.end())
            return expand_variable(name, found->second, scope, where, depth + 1);
    if (has_default)
        return String(name_end + 1, end);
    // `$(name)` may be a handler, which DriverManager reads later.
    if (!lenient && reference.bracket != '(' && _unset == Unset::refuse)
        refuse_undefined(name, scope, where);
    return std::nullopt;
}

void Variables::charge(size_t bytes, const String &where) {
    _bytes += bytes;
    if (_bytes > size_t{limits::expanded_mib} << 20)
        refuse(where,
               "the configuration expands to more than " + String(limits::expanded_mib) + " MiB");
}

void Variables::refuse_unused(const Assignments &command_line, const Compound &config) {
    for (const auto &definition : config.definitions)
        _used.insert(definition.first);
    for (const auto &[name, assignment] : command_line) {
        if (assignment.may_be_unused || _used.count(name))
            continue;
        String known;
        for (const String &used : _used)
            known += " " + used;
        const String hint = suggestion(name, {_used.begin(), _used.end()});
        refuse("weir", "the graph has no variable " + name +
                           (hint || !known ? hint : "; its variables are" + known));
    }
}

} // namespace runner
