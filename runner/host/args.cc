#include <click/args.hh>
#include <algorithm>
#include "diagnostics.hh"
#include "language/quoting.hh"

using runner::quoted;

const ArgContext blank_args;

namespace {

/// The first word, if more follows it after a space.
String keyword_of(const String &text) {
    if (!text || !runner::is_letter(text[0]))
        return {};
    const char *end = std::find_if_not(text.begin(), text.end(), [](char byte) {
        return runner::is_word_byte(byte) || (byte && strchr(":.?!", byte));
    });
    const char *value = std::find_if_not(end, text.end(), runner::is_space);
    return value == end || value == text.end() ? String() : String(text.begin(), end);
}

String prefix(const char *keyword) {
    return keyword ? String(keyword) + ": " : String();
}

} // namespace

void ArgContext::error(const char *format, ...) const {
    _read_status = false;
    if (_errh)
        _errh->error("%s", (prefix(_keyword) + RUNNER_FORMAT(format)).c_str());
}

void ArgContext::warning(const char *format, ...) const {
    if (_errh)
        _errh->warning("%s", (prefix(_keyword) + RUNNER_FORMAT(format)).c_str());
}

Args::Args(const Vector<String> &conf, const Element *context, ErrorHandler *errh)
    : ArgContext(context, errh) {
    load(conf);
}

Args &Args::bind(Vector<String> &conf) {
    _bound = &conf;
    load(conf);
    return *this;
}

void Args::load(const Vector<String> &conf) {
    _arguments.clear();
    for (const String &text : conf)
        _arguments.push_back({text, keyword_of(text), Use::unread});
}

String Args::find(const char *keyword, int flags) {
    _keyword = keyword;
    _keywords.emplace_back(keyword);
    _read_status = true;

    // Positional arguments end at the first keyword argument that has been read.
    const auto next = std::find_if(_arguments.begin(), _arguments.end(),
                                   [](const Argument &any) { return any.use != Use::by_position; });
    auto named = _arguments.end();
    for (auto argument = next; argument != _arguments.end(); ++argument)
        if (argument->use == Use::unread && argument->keyword == _keywords.back()) {
            named = argument;
            named->use = Use::by_keyword;
        }

    const bool is_named = named != _arguments.end();
    // An argument that looks like a keyword is taken by position only if one is needed.
    if ((flags & positional) && next != _arguments.end() && next->use == Use::unread &&
        (!next->keyword || (!is_named && (flags & mandatory)))) {
        next->use = Use::by_position;
        if (!is_named)
            return next->text;
    }
    if (is_named)
        return named->value();

    if (flags & mandatory) {
        std::vector<String> unread;
        for (const Argument &argument : _arguments)
            if (argument.use == Use::unread)
                unread.push_back(argument.keyword);
        const String similar = runner::nearest(keyword, unread);
        error("required argument missing%s",
              similar ? ("; is " + quoted(similar) + " a misspelling?").c_str() : "");
        _status = false;
    }
    _read_status = false;
    return {};
}

String Args::Argument::value() const {
    return {std::find_if_not(text.begin() + keyword.length(), text.end(), runner::is_space),
            text.end()};
}

bool Args::accept(bool parsed, const String &text) {
    if (!parsed && _read_status)
        error("cannot make sense of %s", quoted(text).c_str());
    _keyword = nullptr;
    _status &= parsed;
    return parsed;
}

void Args::read_each(const char *keyword, const Parse &parse) {
    _keywords.emplace_back(keyword);
    bool any = false, all = true;
    for (Argument &argument : _arguments)
        if (argument.use == Use::unread && argument.keyword == keyword) {
            argument.use = Use::by_keyword;
            _keyword = keyword;
            _read_status = any = true;
            all &= accept(parse(argument.value()), argument.value());
        }
    _read_status = any && all;
}

int Args::execute() {
    if (!_status)
        return -EINVAL;
    for (const auto &store : _stores)
        store();
    _stores.clear();
    return 0;
}

int Args::consume() {
    Vector<String> rest;
    for (const Argument &argument : _arguments)
        if (argument.use == Use::unread)
            rest.push_back(argument.text);
    load(rest);
    if (_bound)
        _bound->swap(rest);
    return execute();
}

int Args::complete() {
    _keyword = nullptr;
    for (const auto &[text, keyword, use] : _arguments) {
        if (use != Use::unread)
            continue;
        if (keyword)
            error("unknown keyword %s%s", quoted(keyword).c_str(),
                  runner::suggestion(keyword, _keywords).c_str());
        else if (text && std::count(_keywords.begin(), _keywords.end(), text))
            error("%s: the value is missing", text.c_str());
        else
            error("too many arguments, from %s on", quoted(text).c_str());
        _status = false;
        break;
    }
    return execute();
}
